//! The manual shows what the derives really emit.

const PAGE: &str = include_str!("../../mpi-derive-core/manual/expansions.md");

/// Without white space, trailing commas, and what the page leaves out.
fn essentials(code: &str) -> String {
    let noise = [
        "#[automatically_derived]",
        "#[inline]",
        "#[inline(always)]",
        "__mpi::traits::",
        "__mpi::",
        "__",
    ];
    let code: String = code.split_whitespace().collect();
    let code = noise
        .iter()
        .fold(code, |code, noise| code.replace(noise, ""));
    code.replace(",)", ")")
        .replace(",]", "]")
        .replace(",{", "{")
        .replace(",}", "}")
        .replace("where{", "{")
}

#[test]
fn the_manual_has_the_real_expansions() {
    let blocks = Vec::from_iter(PAGE.split("```").skip(1).step_by(2));
    let [source, equivalence, reduce] = blocks[..] else {
        panic!("the page has a struct and two expansions");
    };
    let item = syn::parse_str(&source[source.find("#[derive").unwrap()..]).unwrap();
    for (shown, emitted) in [
        (equivalence, crate::equivalence::derive(&item)),
        (reduce, crate::reduce::derive(&item)),
    ] {
        // The impls follow two imports in an anonymous constant.
        let emitted = essentials(&emitted.to_string());
        let impls = emitted.splitn(3, ';').last().unwrap().strip_suffix("};");
        assert_eq!(Some(&*essentials(&shown["text".len()..])), impls);
    }
}
