//! The check of a header's text, which is a Python literal, before `npyz` parses it.
//!
//! The parser of `npyz` reads a value twice if the value has a mistake, or is the last in its bracket and has no comma
//! after it. So its time doubles with each level of nesting. It also panics on numbers that overflow. Here the text is
//! checked in one pass, and each last value gets a comma.

use std::iter::Peekable;
use std::str::Chars;

/// The most brackets that may be open at once. Each level of structs takes two.
const MOST_NESTED: usize = 64;
/// The most axes of an array, as in NumPy.
const MOST_AXES: usize = 64;

/// An open bracket.
struct Bracket {
    closer: char,
    /// How many numbers the bracket has so far, and the product of the numbers that are not 0.
    axes: usize,
    product: isize,
}

/// The same literal in a form that `npyz` parses in linear time. An error says what is wrong with the `text`.
pub(super) fn harmless(text: &str) -> Result<String, String> {
    let (mut letters, mut out) = (text.chars().peekable(), String::new());
    let (mut open, mut is_after_value) = (Vec::<Bracket>::new(), false);
    while let Some(letter) = letters.next() {
        let innermost = open.last().map(|bracket| bracket.closer);
        match (letter, is_after_value) {
            (' ' | '\t' | '\r' | '\n', _) => continue,
            (')' | ']' | '}', _) if innermost == Some(letter) => {
                open.pop();
                out.extend(is_after_value.then_some(','));
                out.push(letter);
            }
            (',', true) if innermost.is_some() => out.push(letter),
            (':', true) if innermost == Some('}') => out.push(letter),
            ('{', false) if innermost.is_none() => open.push(Bracket::open(letter, '}', &mut out)),
            (_, false) if innermost.is_none() => return Err("is no Python dictionary".to_owned()),
            ('(' | '[', false) if open.len() == MOST_NESTED => {
                return Err(format!(
                    "has more than {MOST_NESTED} brackets open at once, which is the limit"
                ));
            }
            ('(', false) => open.push(Bracket::open(letter, ')', &mut out)),
            ('[', false) => open.push(Bracket::open(letter, ']', &mut out)),
            ('\'' | '"', false) => copy_string(letter, &mut letters, &mut out)?,
            (_, false) if letter.is_ascii_alphanumeric() => {
                let mut word = String::from(letter);
                word.extend(std::iter::from_fn(|| {
                    letters.next_if(char::is_ascii_alphanumeric)
                }));
                match open.last_mut() {
                    Some(bracket) if word != "True" && word != "False" => {
                        out += &bracket.add_axis(&word)?.to_string()
                    }
                    _ => out += &word,
                }
            }
            _ => return Err(format!("has {letter:?} where that makes no sense")),
        }
        is_after_value = !matches!(letter, '(' | '[' | '{' | ',' | ':');
    }
    if !open.is_empty() || !is_after_value {
        return Err("ends too soon".to_owned());
    }
    Ok(out)
}

impl Bracket {
    fn open(opener: char, closer: char, out: &mut String) -> Self {
        out.push(opener);
        Self {
            closer,
            axes: 0,
            product: 1,
        }
    }

    /// The only numbers in a header are the lengths of axes. Gives the length that the `word` stands for.
    fn add_axis(&mut self, word: &str) -> Result<isize, String> {
        // NumPy on Python 2 wrote an `L` after a long integer.
        let digits = word.strip_suffix('L').unwrap_or(word);
        if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err("has a word that is no number, `True` or `False`".to_owned());
        }
        let too_many = || "claims more items than any file holds".to_owned();
        let len: isize = digits.parse().map_err(|_| too_many())?;
        self.product = self.product.checked_mul(len.max(1)).ok_or_else(too_many)?;
        self.axes += 1;
        if self.axes > MOST_AXES {
            return Err(format!(
                "has more than {MOST_AXES} axes, which is the limit"
            ));
        }
        Ok(len)
    }
}

/// Copies a string whose opening `quote` has just been taken from the `letters`.
fn copy_string(quote: char, letters: &mut Peekable<Chars>, out: &mut String) -> Result<(), String> {
    out.push(quote);
    let mut is_escaped = false;
    for letter in letters.take_while(|letter| !matches!(letter, '\r' | '\n')) {
        // The parser takes any quote within the braces of `\N{...}` for text, and so would see other strings than we do.
        if is_escaped && letter == 'N' {
            return Err("names a character by `\\N`, which NumPy never does".to_owned());
        }
        out.push(letter);
        if letter == quote && !is_escaped {
            return Ok(());
        }
        is_escaped = letter == '\\' && !is_escaped;
    }
    Err("has a string that does not end".to_owned())
}
