//! The quick check of an excerpt must never pass what parsing the whole would report.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{code, excerpt};
use crate::Language;

/// What opens a file, what is repeated in it, and what closes it.
const FILES: [(Language, &str, &str, &str); 5] = [
    (
        Language::Python,
        "class A:\n",
        "    @x\n    def f(self, a):\n        \"\"\"Doc.\"\"\"\n        if a:\n            return (1,\n                    2)\n        else:\n            pass\n\n",
        "",
    ),
    (
        Language::Rust,
        "impl A {\n",
        "    /// Doc.\n    fn f(a: u8) -> u8 {\n        if a > 1 {\n            g(\"x\");\n        }\n        a\n    }\n\n",
        "}\n",
    ),
    (
        Language::TypeScript,
        "class A {\n",
        "  /** Doc. */\n  f(a: number) {\n    if (a) {\n      g(`x`);\n    }\n    return a;\n  }\n\n",
        "}\n",
    ),
    (
        Language::CSharp,
        "namespace N\n{\n  class A\n  {\n",
        "    // Doc.\n    [X]\n    int F(int a)\n    {\n      G(\"x\");\n      return a;\n    }\n\n\n",
        "  }\n}\n",
    ),
    (Language::Ruby, "class A\n", "  # Doc.\n  def f(a)\n    if a\n      g(\"x\")\n    end\n    a\n  end\n\n", "end\n"),
];

fn file(index: usize) -> (Language, String) {
    let (language, head, member, tail) = FILES[index];
    (language, format!("{head}{}{tail}", member.repeat(50)))
}

#[test]
fn a_harmless_edit_takes_the_quick_way() {
    for index in 0..FILES.len() {
        let (language, before) = file(index);
        let middle = before.len() / 2 + before[before.len() / 2..].find("Doc").unwrap();
        let after = format!("{}More{}", &before[..middle], &before[middle..]).replacen("Doc", "First", 1);
        assert!(excerpt::shows_no_new_error(language, &before, &after), "{language:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn an_excerpt_hides_no_error(
        index in 0..FILES.len(),
        edits in prop::collection::vec((0.0..1.0, 0..40usize, "(\\{|\\}|\\(|\n|  |x|\"|/\\*|\\*/|end\n|`){0,2}"), 1..3),
    ) {
        let (language, before) = file(index);
        let mut after = before.clone();
        for (place, removed, added) in edits {
            let start = (after.len() as f64 * place) as usize;
            after.replace_range(start..after.len().min(start + removed / 8 * removed), &added);
        }
        if excerpt::shows_no_new_error(language, &before, &after) {
            prop_assert_eq!(code::new_error(language, &before, &after), None);
        }
    }
}

#[test]
fn everyday_code_that_a_grammar_refuses_is_no_error() {
    let guarded = "#ifdef __cplusplus\nextern \"C\" {\n#endif\nint f(void);\n#ifdef __cplusplus\n}\n#endif\n";
    let cases = [
        ("a.jsx", "const a = <p>Tom & Jerry, Q&A</p>;\n"),
        ("a.tsx", "const a = b && <a href=\"/x?a=1&b=2\">x</a>;\n"),
        ("a.ts", "const a = original<typeof import(\"./a\")>();\nlet b: import(\"a\").B[];\n"),
        ("a.ts", "const a = sql<{ a: 1 }>`x`;\nexport type * from \"a\";\nclass A<in out T> {}\n"),
        ("a.h", guarded),
    ];
    for (name, text) in cases {
        let path = std::path::Path::new(name);
        assert_eq!(super::new_syntax_error(path, "", text), None, "{text}");
        let error = super::new_syntax_error(path, text, &format!("{text}f(1;\n"));
        assert_eq!(error.map(|error| error.line), Some(text.lines().count() + 1), "{text}");
    }
}
