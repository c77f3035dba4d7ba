//! What a key's name suggests, and how a name that is taken gets a number.

/// The last words of names whose digits are no quantity.
const CODES: &str = "id ids uuid guid key keys code codes zip zipcode postcode postal plz phone telephone mobile fax \
                     tel number no nr num sku isbn ean upc gtin serial ref version account iban pin ssn fips";

/// A key as lower-case words, however it joins them.
pub struct Name(Vec<String>);

impl Name {
    pub fn of(key: &[u8]) -> Self {
        let mut words = vec![String::new()];
        let mut follows_lower = false;
        for letter in String::from_utf8_lossy(key).chars() {
            if !letter.is_alphanumeric() || (letter.is_uppercase() && follows_lower) {
                words.push(String::new());
            }
            follows_lower = letter.is_lowercase();
            if let Some(word) = words.last_mut().filter(|_| letter.is_alphanumeric()) {
                word.extend(letter.to_lowercase());
            }
        }
        words.retain(|word| !word.is_empty());
        Self(words)
    }

    /// The words with nothing between them.
    pub fn joined(&self) -> String {
        self.0.concat()
    }

    /// Whether it is one of these names, which are set apart by spaces and have their words joined.
    pub fn is(&self, names: &str) -> bool {
        is_among(&self.joined(), names)
    }

    pub fn has_word(&self, words: &str) -> bool {
        self.0.iter().any(|word| is_among(word, words))
    }

    /// Whether it has one of the `telling` words, and no others but `fillers`.
    pub fn is_made_of(&self, telling: &str, fillers: &str) -> bool {
        let is_known = |word: &String| is_among(word, telling) || is_among(word, fillers);
        self.has_word(telling) && self.0.iter().all(is_known)
    }

    pub fn ends_in(&self, words: &str) -> bool {
        self.0.last().is_some_and(|word| is_among(word, words))
    }

    pub fn is_code(&self) -> bool {
        self.ends_in(CODES)
    }

    /// Whether it looks like the name of several things, and so of a list in its own right.
    pub fn is_plural(&self) -> bool {
        is_plural(&self.joined())
    }

    pub fn has_plural_word(&self) -> bool {
        self.is_plural() || self.0.iter().any(|word| is_plural(word))
    }
}

fn is_plural(word: &str) -> bool {
    word.len() > 3
        && word.ends_with('s')
        && !["ss", "us", "is"].iter().any(|end| word.ends_with(end))
}

fn is_among(word: &str, words: &str) -> bool {
    words.split_whitespace().any(|known| known == word)
}

/// `wanted`, or else the first of `wanted_2`, `wanted_3` and so on that is not taken.
pub fn free_name(wanted: &[u8], is_taken: impl Fn(&[u8]) -> bool) -> Vec<u8> {
    free_name_after(wanted, &mut 1, is_taken)
}

/// Like `free_name`, but counts on from `number`, so that a name that is repeated often tries each number once.
pub fn free_name_after(
    wanted: &[u8],
    number: &mut usize,
    is_taken: impl Fn(&[u8]) -> bool,
) -> Vec<u8> {
    let mut name = wanted.to_vec();
    while is_taken(&name) {
        *number += 1;
        name = [wanted, format!("_{number}").as_bytes()].concat();
    }
    name
}
