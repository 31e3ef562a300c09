//! Bytes outside an edit never change, in any encoding and any mix of line endings.

use encoding_rs::Encoding;
use proptest::prelude::*;
use proptest::sample::select;
use toolrack::json;

use crate::{Bench, seeded};

#[derive(Debug, Clone)]
struct Kind {
    label: &'static str,
    bom: &'static [u8],
    letters: &'static str,
    /// Bytes that do not decode, or that an encoder would write differently.
    odd: &'static [&'static [u8]],
}

const KINDS: &[Kind] = &[
    Kind { label: "utf-8", bom: b"", letters: "é中🙂", odd: &[b"\xff", b"\xe4\xb8 ", b"\xc3 "] },
    Kind { label: "utf-8", bom: b"\xef\xbb\xbf", letters: "é中🙂", odd: &[b"\x80"] },
    Kind { label: "utf-16le", bom: b"\xff\xfe", letters: "é上不🙂", odd: &[b"\x00\xd8 \x00"] },
    Kind { label: "utf-16be", bom: b"\xfe\xff", letters: "é上不🙂", odd: &[b"\xdc\x00"] },
    Kind { label: "windows-1252", bom: b"", letters: "é€ß", odd: &[b"\x81", b"\x9d"] },
    Kind { label: "koi8-r", bom: b"", letters: "жЯд", odd: &[b"\x80"] },
    Kind { label: "shift_jis", bom: b"", letters: "表ソｱ能", odd: &[b"\x87\x90", b"\xed\x40", b"\x81 "] },
    Kind { label: "euc-jp", bom: b"", letters: "日本ｱ", odd: &[b"\x8f\xb0\xa1", b"\xa1 "] },
    Kind { label: "gb18030", bom: b"", letters: "中文🙂", odd: &[b"\x80", b"\xff", b"\x81\x30 "] },
    Kind { label: "big5", bom: b"", letters: "功蓋中", odd: &[b"\x88\x62", b"\xa2\xcc"] },
    Kind { label: "euc-kr", bom: b"", letters: "한글똠", odd: &[b"\xb0 "] },
];

impl Kind {
    fn encode(&self, text: &str) -> Vec<u8> {
        match self.label {
            "utf-16le" => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            "utf-16be" => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            label => Encoding::for_label(label.as_bytes()).unwrap().encode(text).0.into(),
        }
    }

    fn bytes(&self) -> impl Strategy<Value = Vec<u8>> + use<> {
        let plain = ["a", "b", " ", "\t", "\n", "\n", "\r\n", "\r\n", "\r"].map(String::from);
        let atoms = plain.into_iter().chain(self.letters.chars().map(String::from)).map(|text| self.encode(&text));
        let atoms: Vec<_> = atoms.chain(self.odd.iter().map(|odd| odd.to_vec())).collect();
        prop::collection::vec(select(atoms), 0..30).prop_map(|atoms| atoms.concat())
    }
}

/// A file in three stretches of random bytes, with a marked word between each two.
#[derive(Debug)]
struct Sample {
    kind: Kind,
    stretches: [Vec<u8>; 3],
}

impl Sample {
    fn file(&self, first: &str, second: &str) -> Vec<u8> {
        let (kind, [a, b, c]) = (&self.kind, &self.stretches);
        [kind.bom, &kind.encode("top\n"), a, &kind.encode(first), b, &kind.encode(second), c].concat()
    }

    fn word(&self) -> String {
        format!("<{}>", self.kind.letters)
    }
}

fn samples() -> impl Strategy<Value = Sample> {
    select(KINDS).prop_flat_map(|kind| {
        [kind.bytes(), kind.bytes(), kind.bytes()].prop_map(move |stretches| Sample { kind: kind.clone(), stretches })
    })
}

fn text_of(bench: &Bench, sample: &Sample) -> String {
    let read = bench.call("read", json!({ "path": "f", "encoding": sample.kind.label })).unwrap();
    read.data["content"].as_str().unwrap().into()
}

#[test]
fn an_edit_leaves_every_other_byte() {
    let bench = Bench::new();
    proptest!(seeded(250), |(sample in samples())| {
        bench.put("f", sample.file("<one>", "<two>"));
        bench.call("edit", json!({ "path": "f", "old_text": "<two>", "new_text": sample.word(), "encoding": sample.kind.label })).unwrap();
        prop_assert_eq!(bench.get("f"), sample.file("<one>", &sample.word()));
        bench.call("undo", json!({})).unwrap();
        prop_assert_eq!(bench.get("f"), sample.file("<one>", "<two>"));
    });
}

#[test]
fn unchanged_text_inside_an_edit_keeps_its_bytes() {
    let bench = Bench::new();
    proptest!(seeded(250), |(sample in samples())| {
        bench.put("f", sample.file("<one>\n", "\n<two>"));
        let text = text_of(&bench, &sample);
        // As text, a CR before a CRLF cannot be told from a CRLF that a model sent.
        prop_assume!(!text.contains("\r\n"));
        let old = &text[text.find("<one>").unwrap()..text.find("<two>").unwrap() + 5];
        let new = old.replace("<one>", &sample.word()).replace("<two>", "<2>");
        bench.call("edit", json!({ "path": "f", "old_text": old, "new_text": new, "encoding": sample.kind.label })).unwrap();
        prop_assert_eq!(bench.get("f"), sample.file(&format!("{}\n", sample.word()), "\n<2>"));
    });
}

#[test]
fn every_tool_spares_the_bytes_whatever_encoding_is_guessed() {
    let bench = Bench::new();
    proptest!(seeded(100), |(sample in samples())| {
        let (before, after) = (sample.file("\n<one>\r\n", "<two>"), sample.file("\n<1>\r\n", "<two>"));
        bench.put("f", &before);
        let text = bench.call("read", json!({ "path": "f" })).unwrap().data["content"].as_str().unwrap().to_owned();
        prop_assume!(!text.contains("\r\n"));
        let line = text.split('\n').position(|line| line == "<one>").unwrap() + 1;
        for (tool, args) in [
            ("edit", json!({ "path": "f", "operations": [{ "type": "replace", "start": line, "content": "<1>" }] })),
            ("apply_patch", json!({ "patch": "--- a/f\n+++ b/f\n@@\n-<one>\n+<1>\n" })),
            ("atomic_ops", json!({ "action": "replace", "pattern": "<o.e>", "replacement": "<1>" })),
            ("write", json!({ "path": "f", "content": text.replace("<one>", "<1>") })),
        ] {
            bench.put("f", &before);
            bench.call(tool, args).unwrap();
            prop_assert_eq!(&bench.get("f"), &after, "{}", tool);
        }
    });
}
