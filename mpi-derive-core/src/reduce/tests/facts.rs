//! What is known of a rule at compile time.

use crate::reduce::nested::facts;
use crate::{Max, Min, Reduce};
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
