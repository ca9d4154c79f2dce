//! The compile error for a type that no file can hold.

use crate::layout::meaning::Meaning;
use crate::layout::shape::{Kind, Shape};
use crate::layout::wire::Wire;

/// Fails to compile, with the field's name, if only this build understands some field of `T` that is not skipped.
pub(crate) const fn require_storable<T: Wire>() {
    check(&T::__SHAPE, None);
}

/// A field's name, and the field that holds it.
struct Path<'a> {
    outer: Option<&'a Path<'a>>,
    name: &'static str,
}

const fn check(shape: &Shape, path: Option<&Path>) {
    match (shape.meaning, shape.kind) {
        (Meaning::Opaque(reason), _) => refuse(path, reason),
        (Meaning::Variant(variants), _) if variants.repr_size > size_of::<u64>() => refuse(
            path,
            "it is an enum of 128 bits, and NumPy's integers have at most 64; give the enum a smaller `repr`",
        ),
        (_, Kind::Array { element, .. }) => check(element, path),
        (_, Kind::Struct { mut members, .. }) => {
            while let [member, later @ ..] = members {
                let (outer, name) = (path, member.name);
                check(&member.shape, Some(&Path { outer, name }));
                members = later;
            }
        }
        _ => {}
    }
}

const fn refuse(path: Option<&Path>, reason: &str) -> ! {
    let mut message = Message {
        bytes: [0; LONGEST_MESSAGE],
        len: 0,
    };
    message.push("a `.npy` file can't hold ");
    if let Some(path) = path {
        message.push("the field `");
        message.push_path(path);
        message.push("`: ");
        message.push(reason);
        message.push("; if it need not be saved, add `#[mpi(skip)]`");
    } else {
        message.push("this type: ");
        message.push(reason);
    }
    match str::from_utf8(message.bytes.split_at(message.len).0) {
        Ok(text) => panic!("{}", text),
        Err(_) => unreachable!(),
    }
}

const LONGEST_MESSAGE: usize = 2048;

/// Text that is put together at compile time, where there is no `format!`.
struct Message {
    bytes: [u8; LONGEST_MESSAGE],
    len: usize,
}

impl Message {
    /// Adds the `text`, if all of it fits.
    const fn push(&mut self, text: &str) {
        let free = self.bytes.split_at_mut(self.len).1;
        if let Some((room, _)) = free.split_at_mut_checked(text.len()) {
            room.copy_from_slice(text.as_bytes());
            self.len += text.len();
        }
    }

    const fn push_path(&mut self, path: &Path) {
        if let Some(outer) = path.outer {
            self.push_path(outer);
            self.push(".");
        }
        self.push(path.name);
    }
}
