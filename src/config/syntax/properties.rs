//! Java reads any text as properties, unless a `\u` lacks its four hex digits, as in `C:\users`. The
//! crates for this format also refuse pairs of surrogates, which Java writes, and give no column.

use super::stop::Stop;

const BLANKS: [char; 3] = [' ', '\t', '\x0c'];

pub fn check(text: &str) -> Result<(), Stop> {
    let (mut end, mut is_continued) = (0, false);
    for line in text.split_inclusive('\n').flat_map(|line| line.split_inclusive('\r')) {
        let is_end_of_crlf = line == "\n" && text[..end].ends_with('\r');
        end += line.len();
        let mut rest = line.trim_start_matches(BLANKS);
        if is_end_of_crlf || !std::mem::take(&mut is_continued) && rest.starts_with(['#', '!']) {
            continue;
        }
        while let Some((_, escape)) = rest.split_once('\\') {
            let digits = escape.bytes().skip(1).take(4).filter(u8::is_ascii_hexdigit).count();
            if escape.starts_with('u') && digits < 4 {
                let problem = r"\u needs four hex digits; write a backslash as \\";
                return Err((end - escape.len() - 1, problem.into()));
            }
            is_continued = escape.starts_with(['\r', '\n']);
            rest = escape.strip_prefix('\\').unwrap_or(escape);
        }
    }
    Ok(())
}
