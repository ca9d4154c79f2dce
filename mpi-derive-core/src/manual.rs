//! The manual's pages. They describe the default features, unless they name another.

// A build without `collectives` lacks some of the items that the pages link to.
#![cfg_attr(not(feature = "collectives"), allow(rustdoc::broken_intra_doc_links))]

/// Makes a module of each page. Its examples are only tested if the `condition` holds.
macro_rules! pages {
    (tested if $condition:meta: $($page:ident),+) => {$(
        #[cfg(any(not(doctest), $condition))]
        #[cfg_attr(docsrs, doc(auto_cfg = false))]
        #[doc = include_str!(concat!("../manual/", stringify!($page), ".md"))]
        pub mod $page {}
    )+};
}

pages!(tested if doctest: derives_alone, expansions, invariants, safety);
pages!(tested if feature = "collectives": clusters, communicators, datatypes, faults, generics, grids, hangs, limits, reduce, routes, sorting, testing);
pages!(tested if feature = "merge": collectives, ghosts, moving_over, serde_values);
pages!(tested if feature = "npy": files);
