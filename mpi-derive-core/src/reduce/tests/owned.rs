//! What a merge does with values that own memory: it moves their parts, and keeps skipped fields.

use crate::Reduce;
use crate::reduce::by::Rule;
use crate::reduce::nested::{Own, take_result};

#[derive(Clone, Debug, PartialEq, Reduce)]
struct Tree {
    #[reduce(concat)]
    log: String,
    #[reduce(skip)]
    rank: u8,
    twins: [Vec<Self>; 1],
    spare: Option<Vec<Self>>,
}

fn tree(log: &str, rank: u8, children: usize) -> Tree {
    let children = Vec::from_iter((0..children).map(|_| tree(log, rank, 0)));
    Tree {
        log: log.into(),
        rank,
        twins: [children.clone()],
        spare: Some(children),
    }
}

#[test]
fn moving_gives_what_cloning_does() {
    let (mut moved, mut cloned) = (tree("a", 0, 1), tree("a", 0, 1));
    Own.combine_owned(&mut moved, &mut tree("b", 1, 2));
    Own.combine(&mut cloned, &tree("b", 1, 2));
    assert_eq!(moved.twins, [[tree("ab", 0, 0), tree("b", 1, 0)]]);
    assert_eq!(moved, cloned);
}

#[test]
fn a_result_gets_the_skipped_fields_at_every_depth() {
    let mut own = tree("a", 0, 1);
    take_result(&mut own, &mut tree("ab", 1, 1));
    assert_eq!(own, tree("ab", 0, 1));
}
