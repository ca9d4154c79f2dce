//! Values that nest deeper than the stack allows.

use crate::sent;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Node {
    next: Option<Box<Node>>,
}

impl Node {
    fn chain(len: usize) -> Self {
        let longer = |next: Self, _| Self {
            next: Some(next.into()),
        };
        (1..len).fold(Self { next: None }, longer)
    }

    /// Counts the nodes, and drops them without recursion.
    fn into_len(self) -> usize {
        let (mut rest, mut len) = (self.next, 1);
        while let Some(node) = rest {
            (rest, len) = (node.next, len + 1);
        }
        len
    }
}

#[test]
fn a_deep_list_inside_a_tag() {
    #[derive(Serialize, Deserialize)]
    #[serde(tag = "type")]
    enum Holder {
        List { first: Node },
    }

    for len in [30, 10_000, 60_000] {
        let own = Holder::List {
            first: Node::chain(len),
        };
        for Holder::List { first } in [sent(&own).unwrap(), own] {
            assert_eq!(first.into_len(), len);
        }
    }
}

#[test]
fn past_the_limit() {
    let own = Node::chain(70_000);
    let error = sent(&own).map(Node::into_len).unwrap_err();
    assert!(error.contains("deeper than 131072 levels"), "{error}");
    assert_eq!(own.into_len(), 70_000);
}
