//! A kernel's text with only what it uses, for a page to download. Kernels have most of what is left in common.

use super::outline::tokens;

/// The top-level declarations that the entry point needs, in their order, with no comments and few spaces.
pub fn needed_declarations(wgsl: &str) -> Vec<String> {
    let (mut all, mut open, mut depth) = (Vec::new(), Vec::new(), 0);
    for token in wgsl.lines().flat_map(tokens) {
        depth += i32::from(token == "{") - i32::from(token == "}");
        open.push(token);
        if depth == 0 && matches!(token, ";" | "}") {
            all.push(std::mem::take(&mut open));
        }
    }
    let names: Vec<_> = all.iter().map(|declaration| name(declaration)).collect();
    let (mut is_needed, mut waiting) = (vec![false; all.len()], vec!["main"]);
    while let Some(wanted) = waiting.pop() {
        if let Some(number) =
            names.iter().position(|&name| name == wanted).filter(|&number| !is_needed[number])
        {
            is_needed[number] = true;
            waiting.extend(all[number].iter().filter_map(|token| token.split('.').next()));
        }
    }
    all.iter().zip(is_needed).filter(|(_, is_needed)| *is_needed).map(|(tokens, _)| joined(tokens)).collect()
}

/// It comes after the keyword, and after the address space of a variable.
fn name<'a>(declaration: &[&'a str]) -> &'a str {
    let keyword =
        declaration.iter().position(|token| ["fn", "const", "alias", "struct", "var"].contains(token));
    match &declaration[keyword.map_or(0, |at| at + 1)..] {
        ["<", rest @ ..] => rest.iter().skip_while(|&&token| token != ">").nth(1).copied(),
        rest => rest.first().copied(),
    }
    .unwrap_or_default()
}

/// Tokens that were side by side still are, and the others have a space only if they might join without one.
fn joined(tokens: &[&str]) -> String {
    let kind = |letter: Option<char>| {
        letter.filter(|letter| !"(){}[],;:".contains(*letter)).map(|it| it.is_alphanumeric() || it == '_')
    };
    let mut text = String::from(tokens[0]);
    for pair in tokens.windows(2) {
        let were_apart = pair[0].as_bytes().as_ptr_range().end != pair[1].as_ptr();
        let (before, after) = (kind(pair[0].chars().next_back()), kind(pair[1].chars().next()));
        if were_apart && before.is_some() && before == after {
            text.push(' ');
        }
        text.push_str(pair[1]);
    }
    text
}

#[test]
fn only_what_the_entry_point_needs_is_kept() {
    let wgsl = "const A = vec2(1u); // One.\nconst B = 2u;\nvar<private> c: array<vec2<f32>, 2>;\nfn unused() {\n}\n\
                @compute @workgroup_size(A.x)\nfn main() {\n    c[0].x -= 1.0 - -0x1p-2f;\n}\n";
    let kept = [
        "const A=vec2(1u);",
        "var<private>c:array<vec2<f32>,2>;",
        "@compute@workgroup_size(A.x)fn main(){c[0].x-=1.0- -0x1p-2f;}",
    ];
    assert_eq!(needed_declarations(wgsl), kept);
}
