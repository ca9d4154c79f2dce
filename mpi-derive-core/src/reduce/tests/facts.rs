//! What is known of a rule at compile time.

use crate::reduce::collections::expected_new;
use crate::reduce::facts::{Facts, Float, PlainParts};
use crate::reduce::nested::facts;
use crate::{Concat, Equivalence, Last, Max, Min, Prod, Reduce, Sum};
use std::collections::BTreeSet;

#[test]
fn the_digest_changes_with_each_rule() {
    #[derive(Clone, Reduce)]
    struct Least(#[reduce(min)] u8);
    #[derive(Clone, Reduce)]
    struct Most(#[reduce(max)] u8);

    macro_rules! digests {
        ($($item:item)+) => {
            [$({
                #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Reduce)]
                $item
                facts::<Type>().digest
            }),+]
        };
    }

    let mut all = Vec::from(digests! {
        struct Type(#[reduce(sum)] u8, #[reduce(max)] u8);
        struct Type(#[reduce(max)] u8, #[reduce(sum)] u8);
        struct Type(#[reduce(first)] u8, #[reduce(skip)] u8);
        struct Type(#[reduce(skip)] u8, #[reduce(first)] u8);
        struct Type(#[reduce(last)] u8, #[reduce(skip)] u8);
        struct Type(#[reduce(with = Ord::min)] u8);
        struct Type(#[reduce(with = Ord::max)] u8);
        struct Type(#[reduce(with = Ord::max, commutative)] u8);
        #[reduce(with = Ord::min)] struct Type(u8);
        #[reduce(with = Ord::max)] struct Type(u8);
    });
    all.push(facts::<Vec<[(Option<Least>,); 2]>>().digest);
    all.push(facts::<Vec<[(Option<Most>,); 2]>>().digest);
    assert_eq!(BTreeSet::from_iter(&all).len(), all.len(), "{all:x?}");
}

#[test]
fn the_facts_of_a_recursive_field_are_found_at_run_time() {
    #[derive(Clone, Reduce)]
    struct Tree<E: Reduce + Clone>(#[reduce(sum)] u8, [Vec<(Self, E)>; 1]);

    let [least, most] = [
        facts::<Option<Tree<Min<u8>>>>(),
        facts::<Option<Tree<Max<u8>>>>(),
    ];
    assert_eq!(least.digest, most.digest);
    assert_ne!(
        least.through_recursive_fields().digest,
        most.through_recursive_fields().digest
    );
}

#[derive(Clone, Equivalence, Reduce)]
#[repr(C)]
struct Partial(
    #[reduce(skip)] u16,
    #[reduce(sum)] [i16; 3],
    #[reduce(sum)] i16,
    #[reduce(skip)] u16,
);

#[test]
fn what_is_plain_data() {
    #[derive(Reduce)]
    struct Joined(#[reduce(concat)] Vec<u8>);

    let plain = |facts: Facts| facts.plain as u8;
    let [unknown, leaves, all] =
        [PlainParts::Unknown, PlainParts::Leaves, PlainParts::All].map(|it| it as u8);
    assert_eq!(plain(facts::<(Sum<u8>, Option<Max<u8>>)>()), all);
    assert_eq!(plain(facts::<(Sum<u8>, Partial, Sum<u8>)>()), leaves);
    assert_eq!(plain(facts::<Vec<Sum<u8>>>()), leaves);
    assert_eq!(
        plain(facts::<(Sum<u8>, Concat<String>, Partial)>()),
        unknown
    );
    assert_eq!(plain(facts::<Option<Vec<Sum<u8>>>>()), unknown);
    assert_eq!(plain(facts::<Joined>()), unknown);
}

#[test]
fn sizes_and_order() {
    let of_array = facts::<[Partial; 3]>();
    assert_eq!(
        (of_array.size, of_array.packed, of_array.complete),
        (36, 24, false)
    );
    assert!(facts::<[Sum<u8>; 3]>().is_dense() && !facts::<(Sum<u8>, Sum<u16>)>().is_dense());
    assert!(!facts::<(Sum<u8>, Last<u8>, Sum<u8>)>().commutative);
}

#[test]
fn one_loop_needs_one_rule_on_one_type() {
    assert!(facts::<(Sum<f32>, Sum<[f32; 2]>)>().summed() == Some(Float::F32));
    assert!(facts::<(Sum<u8>, Sum<u8>)>().dense_flat().is_some());
    assert!(facts::<Partial>().flat.is_some() && facts::<Partial>().dense_flat().is_none());
    let mixed = [
        facts::<(Sum<f32>, Sum<i32>)>(),
        facts::<(Sum<u8>, Prod<u8>)>(),
    ];
    assert!(mixed.iter().all(|facts| facts.flat.is_none()));
    let pays = |facts: Facts| facts.flat_of_array().is_some();
    assert!(pays(facts::<[Sum<u8>; 32]>()) && !pays(facts::<[Sum<u8>; 31]>()));
}

#[test]
fn serde_only_loses_a_field_that_has_reduced_bytes() {
    let lost = |facts: Facts, size| facts.unserialized("field", size).unserialized;
    assert_eq!(lost(facts::<Sum<u8>>(), 1), Some("field"));
    assert_eq!(
        [lost(facts::<Sum<u8>>(), 0), lost(facts::<()>(), 1)],
        [None; 2]
    );

    const ITEM: Facts = facts::<Sum<u8>>().unserialized("field", 1);
    assert_eq!(
        Facts::sequence::<Vec<u8>>(&ITEM).unserialized,
        Some("field")
    );
}

#[test]
fn the_estimate_of_a_tables_new_keys_is_a_little_high() {
    const KEYS: usize = 100_000;
    for known in [0, 30_000, 99_000, KEYS] {
        let (estimate, new) = (expected_new(0..KEYS, |key| key < known), KEYS - known);
        assert!(
            (new / 4..=new + new / 8).contains(&estimate),
            "{estimate} for {new}"
        );
        assert!(estimate >= new || new < KEYS / 10, "{estimate} for {new}");
    }
    assert_eq!(expected_new(0..1000, |_| false), 0);
}
