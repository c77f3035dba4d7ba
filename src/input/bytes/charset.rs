//! A decoder for each encoding, by the names that WHATWG and Python give it.

use encoding_rs::{Decoder, DecoderResult, Encoding};

/// A byte that no UTF-8 holds.
pub const INVALID: u8 = 0xFF;

pub enum Charset {
    Standard(Decoder),
    /// One byte a character: those from 0x80 on, as far as they are valid.
    HighBytes(Vec<char>),
}

/// The WHATWG label of each encoding, with those of Python's names for it that are no such label.
const PYTHON_NAMES: [(&str, &str); 18] = [
    ("utf-8", "utf8sig u8 utf cp65001"),
    ("utf-16le", "utf16 u16 utf16le unicodelittleunmarked"),
    ("utf-16be", "utf16be unicodebigunmarked"),
    ("shift_jis", "shiftjis cp932 932 sjis mskanji"),
    ("euc-jp", "eucjp ujis"),
    ("iso-2022-jp", "iso2022jp"),
    ("euc-kr", "euckr cp949 949 ms949 uhc"),
    ("gbk", "cp936 936 ms936 euccn"),
    ("gb18030", "gb180302000"),
    ("big5", "cp950 950 ms950 big5hkscs big5tw"),
    ("koi8-r", "koi8r"),
    ("koi8-u", "koi8u"),
    ("macintosh", "macroman"),
    ("x-mac-cyrillic", "maccyrillic"),
    ("windows-874", "cp874"),
    ("iso-8859-13", "latin7 l7"),
    ("iso-8859-14", "latin8 l8"),
    ("iso-8859-15", "latin9"),
];

/// The code pages of DOS, which WHATWG lacks.
const CP437: &str = "ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐\
    └┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\u{a0}";
const CP850: &str = "ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜø£Ø×ƒáíóúñÑªº¿®¬½¼¡«»░▒▓│┤ÁÂÀ©╣║╗╝¢¥┐\
    └┴┬├─┼ãÃ╚╔╩╦╠═╬¤ðÐÊËÈıÍÎÏ┘┌█▄¦Ì▀ÓßÔÒõÕµþÞÚÛÙýÝ¯´\u{ad}±‗¾¶§÷¸°¨·¹³²■\u{a0}";

impl Charset {
    pub fn of(encoding: &'static Encoding) -> Self {
        Self::Standard(encoding.new_decoder_without_bom_handling())
    }

    /// A WHATWG label comes first, so `latin1` is `windows-1252`, as it is in a browser.
    pub fn named(name: &str) -> Option<Self> {
        if let Some(encoding) = standard(name) {
            return Some(Self::of(encoding));
        }
        // Python takes any letter case, and `-`, `_` or a space between the parts.
        let mut plain = name.to_ascii_lowercase();
        plain.retain(|c| !"-_ ".contains(c));
        let label = match plain.as_str() {
            "ascii" | "usascii" | "us" | "646" => return Some(Self::HighBytes(Vec::new())),
            "latin" | "8859" | "iso8859" => "latin1",
            "cp437" | "437" | "ibm437" => return Some(Self::HighBytes(CP437.chars().collect())),
            "cp850" | "850" | "ibm850" => return Some(Self::HighBytes(CP850.chars().collect())),
            "tis620" => "iso885911",
            "latin10" | "l10" | "iso885916" => "iso-8859-16",
            name => PYTHON_NAMES
                .iter()
                .find(|(_, names)| names.split(' ').any(|known| known == name))
                .map_or(name, |(label, _)| label),
        };
        let code_page = label.strip_prefix("windows").unwrap_or(label);
        let encoding = standard(label).or_else(|| standard(&format!("cp{code_page}")))?;
        let is_iso = label.starts_with("iso8859") || label.starts_with('l');
        if is_iso && encoding.name().starts_with("windows") {
            return Some(with_controls(encoding));
        }
        Some(Self::of(encoding))
    }

    /// The text of the first bytes, and how many it took. An invalid sequence gives `INVALID`.
    pub fn decode(&mut self, bytes: &[u8]) -> (Vec<u8>, usize) {
        match self {
            Self::Standard(decoder) => {
                let mut text = vec![0; bytes.len() * 3 + 16];
                let (result, read, written) =
                    decoder.decode_to_utf8_without_replacement(bytes, &mut text, bytes.is_empty());
                text.truncate(written);
                if matches!(result, DecoderResult::Malformed(..)) {
                    text.push(INVALID);
                }
                (text, read)
            }
            Self::HighBytes(characters) => {
                let mut text = Vec::new();
                for &byte in bytes {
                    match byte
                        .checked_sub(0x80)
                        .map(|index| characters.get(usize::from(index)))
                    {
                        None => text.push(byte),
                        Some(None | Some(&char::REPLACEMENT_CHARACTER)) => text.push(INVALID),
                        Some(Some(character)) => {
                            text.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes())
                        }
                    }
                }
                (text, bytes.len())
            }
        }
    }
}

fn standard(label: &str) -> Option<&'static Encoding> {
    Encoding::for_label_no_replacement(label.as_bytes())
}

/// WHATWG reads some ISO encodings as those of Windows, which have letters where Python has control characters.
fn with_controls(windows: &'static Encoding) -> Charset {
    let letters: Vec<u8> = (0xA0..=0xFF).collect();
    let letters = windows.decode_without_bom_handling(&letters).0;
    Charset::HighBytes(('\u{80}'..'\u{a0}').chain(letters.chars()).collect())
}
