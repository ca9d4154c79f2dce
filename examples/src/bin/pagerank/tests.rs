//! `cargo test` runs these on real ranks.

use super::*;
use std::collections::HashMap;

/// The textbook's loop over all the edges, with no MPI.
fn serial(edges: &[Edge]) -> Vec<(u64, f64)> {
    let mut ids = Vec::new();
    let mut degrees: HashMap<u64, f64> = HashMap::new();
    for (end, id) in edges.as_flattened().iter().enumerate() {
        if !degrees.contains_key(id) {
            ids.push(*id);
        }
        *degrees.entry(*id).or_default() += f64::from(end % 2 == 0);
    }
    let total = ids.len() as f64;
    let all = |score: f64| HashMap::<u64, f64>::from_iter(ids.iter().map(|id| (*id, score)));
    let mut scores = all(1.0 / total);
    for _ in 0..MOST_STEPS {
        let stranded = ids.iter().filter(|id| degrees[id] == 0.0);
        let stranded: f64 = stranded.map(|id| scores[id]).sum();
        let mut next = all((1.0 - DAMPING + DAMPING * stranded) / total);
        for [source, target] in edges {
            *next.get_mut(target).unwrap() += DAMPING * scores[source] / degrees[source];
        }
        scores = next;
    }
    ids.iter().map(|id| (*id, scores[id])).collect()
}

#[mpi_derive_core::test(ranks = [1, 2, 3, 7])]
fn scores_as_one_rank_does(world: &SimpleCommunicator) -> Result<(), Error> {
    let tangle = (0..1000_u64).map(|edge| [edge * edge % 211, edge.pow(3) % 307]);
    // Its centre outweighs all else, so balancing leaves some ranks empty.
    let star = (1..200).map(|leaf| [u64::MAX - leaf, 0]);
    let loop_and_repeat = vec![[5, 5], [5, 6], [5, 6], [5, 7]];
    for edges in [
        vec![],
        vec![[1, 2]],
        loop_and_repeat,
        star.collect(),
        tangle.collect(),
    ] {
        let own = &edges[Offsets::even(edges.len(), world.size()).range(world.rank())];
        let (scores, _) = world.all_gather(&page_rank(world, own)?)?;
        assert_eq!(scores, page_rank(&SimpleCommunicator::self_comm(), &edges)?);

        let expected = serial(&edges);
        assert_eq!(scores.len(), expected.len());
        for (ours, serial) in scores.iter().zip(expected) {
            assert!(ours.0 == serial.0 && (ours.1 - serial.1).abs() < 1e-9);
        }
    }
    Ok(())
}

#[test]
fn reads_edges_as_people_save_them() {
    let text = "\u{feff}# from, to\r\n1\t2\r\n\r\n \"3\",\"4\",\n;;\r5; 6 % the last";
    assert_eq!(edge_list::parse(text), Ok(vec![[1, 2], [3, 4], [5, 6]]));
    for line in ["from,to", "1", "1 2 0.5", "1 -2", "#N/A,2"] {
        let error = edge_list::parse(&format!("0 1\n{line}")).unwrap_err();
        assert!(error.starts_with(&format!("line 2, {line:?}, is not two ids")));
    }
    assert!(edge_list::parse("# only this").is_err());
}

#[test]
fn takes_a_heading_and_its_order_of_the_columns() {
    let parse = |heading: &str| edge_list::parse(&format!("{heading}\n1,2\n3,4"));
    for heading in [
        "source,target",
        "\u{feff}\"Source\";\"Target\";",
        "FromNodeId\tToNodeId",
        "#from to",
        "Node 1, Node 2",
        "Links as of 2020,,\n\nMy graph\nquelle,ziel",
    ] {
        assert_eq!(parse(heading), Ok(vec![[1, 2], [3, 4]]), "{heading}");
    }
    for heading in ["target,source", "To From", "dst_id;src_id"] {
        assert_eq!(parse(heading), Ok(vec![[2, 1], [4, 3]]), "{heading}");
    }
    for damaged in [
        "l,2",
        "l 2",
        "1 2 0.5",
        "#N/A,#N/A",
        "#REF!,#REF!",
        "NaN NaN",
        "ann,bob\nbob,cy",
    ] {
        assert!(
            parse(damaged).unwrap_err().contains("is not two ids"),
            "{damaged}"
        );
    }
    assert!(edge_list::parse("source,target").is_err());
}
