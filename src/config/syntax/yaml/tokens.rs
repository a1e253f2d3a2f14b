//! YAML's tokens, cut where SnakeYAML cuts them.

use std::collections::VecDeque;

use crate::config::syntax::stop::{Stop, stop};

const BREAKS: [char; 5] = ['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}'];
const TAB: &str = "a tab is not allowed here: use spaces";
const DASH: &str = "a dash is not allowed within brackets: remove it, or put the text in quotes";
const NO_COLON: &str = "a key is expected here: follow it with a colon and a space";
/// A key and its colon are on one line, and at most this many characters apart.
const KEY_CHARS_MAX: usize = 1024;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Directive,
    DocumentStart,
    DocumentEnd,
    /// These three stand for changes of indentation.
    BlockList,
    BlockMapping,
    BlockEnd,
    /// One of `[]{},`.
    Flow(char),
    Dash,
    Key,
    Colon,
    Alias,
    Anchor,
    Tag,
    Scalar,
    End,
}

#[derive(Clone, Copy)]
pub struct Token<'text> {
    pub kind: Kind,
    pub at: usize,
    pub source: &'text str,
}

#[derive(Clone, Copy, Default)]
struct Place {
    at: usize,
    line: usize,
    column: usize,
}

/// A token that begins a key if a colon follows.
struct Candidate {
    number: usize,
    place: Place,
    brackets: usize,
    is_required: bool,
}

#[derive(Default)]
pub struct Tokens<'text> {
    text: &'text str,
    place: Place,
    /// Tokens wait here until it is known whether they begin a key.
    queue: VecDeque<Token<'text>>,
    taken: usize,
    candidates: VecDeque<Candidate>,
    may_be_key: bool,
    indents: Vec<usize>,
    brackets: usize,
}

impl<'text> Tokens<'text> {
    pub fn new(text: &'text str) -> Self {
        // Spring drops one byte order mark, as our caller has, and SnakeYAML another.
        let at = if text.starts_with('\u{feff}') { 3 } else { 0 };
        Self { text, place: Place { at, ..Place::default() }, may_be_key: true, ..Self::default() }
    }

    pub fn peek(&mut self) -> Result<Token<'text>, Stop> {
        loop {
            let is_undecided = self.candidates.front().is_some_and(|it| it.number == self.taken);
            match self.queue.front() {
                Some(token) if !is_undecided => return Ok(*token),
                _ => self.scan()?,
            }
        }
    }

    /// The next token, if it is of that kind.
    pub fn take(&mut self, kind: Kind) -> Result<Option<Token<'text>>, Stop> {
        if self.peek()?.kind != kind {
            return Ok(None);
        }
        self.taken += 1;
        Ok(self.queue.pop_front())
    }

    fn scan(&mut self) -> Result<(), Stop> {
        self.skip_to_token()?;
        let (start, rest, in_block) = (self.place, self.rest(), self.brackets == 0);
        let first = rest.chars().next().unwrap_or_default();
        let is_alone = rest.get(1..).is_some_and(is_gap);
        let kind = match first {
            _ if rest.is_empty() => Kind::End,
            '%' if start.column == 0 => Kind::Directive,
            '-' if self.is_at_marker() => Kind::DocumentStart,
            '.' if self.is_at_marker() => Kind::DocumentEnd,
            '[' | '{' => Kind::Flow(first),
            ']' | '}' | ',' if !in_block => Kind::Flow(first),
            '-' if is_alone && in_block => Kind::Dash,
            '-' if is_alone => return stop(start.at, DASH),
            '?' if is_alone || !in_block => Kind::Key,
            ':' if is_alone || !in_block => Kind::Colon,
            '*' => Kind::Alias,
            '&' => Kind::Anchor,
            '!' => Kind::Tag,
            '\t' => return stop(start.at, TAB),
            '|' | '>' if in_block => Kind::Scalar,
            '|' | '>' | ']' | '}' | ',' | '%' | '@' | '`' => {
                return stop(start.at, format!("text cannot begin with {first}: put it in quotes"));
            }
            _ => Kind::Scalar,
        };
        let ends_all =
            matches!(kind, Kind::End | Kind::Directive | Kind::DocumentStart | Kind::DocumentEnd);
        while in_block && self.indents.pop_if(|it| ends_all || *it > start.column).is_some() {
            self.queue.push_back(Token { kind: Kind::BlockEnd, at: start.at, source: "" });
        }
        self.track_keys(kind, first)?;
        match (kind, first) {
            (Kind::End, _) => self.candidates.clear(),
            (Kind::Directive, _) => _ = self.skip_while(|it| !BREAKS.contains(&it)),
            (Kind::DocumentStart | Kind::DocumentEnd, _) => self.advance(3),
            (Kind::Alias | Kind::Anchor, _) => self.name(first)?,
            (Kind::Tag, _) => _ = self.skip_while(|it| !is_blank(it)),
            (Kind::Scalar, '|' | '>') => self.block()?,
            (Kind::Scalar, '"' | '\'') => self.quoted(first)?,
            (Kind::Scalar, _) => self.plain(),
            _ => self.advance(1),
        }
        let source = self.text[start.at..self.place.at].trim_end_matches(is_blank);
        self.queue.push_back(Token { kind, at: start.at, source });
        Ok(())
    }

    fn skip_to_token(&mut self) -> Result<(), Stop> {
        loop {
            self.skip_to_line_end();
            if !self.skip_break() {
                break;
            }
            self.may_be_key |= self.brackets == 0;
        }
        let Place { line, column, .. } = self.place;
        while let Some(stale) = self
            .candidates
            .pop_front_if(|it| it.place.line < line || it.place.column + KEY_CHARS_MAX < column)
        {
            stale.dismiss()?;
        }
        Ok(())
    }

    /// Notes what the token that comes next means for keys, blocks and brackets.
    fn track_keys(&mut self, kind: Kind, first: char) -> Result<(), Stop> {
        let Self { place, brackets, .. } = *self;
        let (number, in_block) = (self.taken + self.queue.len(), brackets == 0);
        if matches!(kind, Kind::Alias | Kind::Anchor | Kind::Tag | Kind::Scalar | Kind::Flow(_))
            && !"|>]},".contains(first)
        {
            if self.may_be_key {
                let is_required = in_block && self.indents.last() == Some(&place.column);
                self.candidates.push_back(Candidate { number, place, brackets, is_required });
            }
            self.may_be_key = matches!(kind, Kind::Flow(_));
            self.brackets += usize::from(self.may_be_key);
            return Ok(());
        }
        match self.candidates.pop_back_if(|it| it.brackets == brackets) {
            Some(key) if kind == Kind::Colon => {
                self.insert(Kind::Key, key.number, key.place);
                self.indent(Kind::BlockMapping, key.number, key.place);
                self.may_be_key = false;
                return Ok(());
            }
            Some(candidate) => candidate.dismiss()?,
            None => {}
        }
        match kind {
            Kind::Dash | Kind::Key | Kind::Colon if in_block && !self.may_be_key => {
                let cure = "put the text in quotes, or correct the line breaks and indentation";
                return stop(place.at, format!("\"{first} \" is not allowed here: {cure}"));
            }
            Kind::Dash => self.indent(Kind::BlockList, number, place),
            Kind::Key | Kind::Colon => self.indent(Kind::BlockMapping, number, place),
            Kind::Flow(']' | '}') => self.brackets -= 1,
            _ => {}
        }
        self.may_be_key = matches!(kind, Kind::Dash | Kind::Flow(',') | Kind::Scalar)
            || in_block && matches!(kind, Kind::Key | Kind::Colon);
        Ok(())
    }

    /// Opens a block if `place` is further right than the present one.
    fn indent(&mut self, kind: Kind, number: usize, place: Place) {
        if self.brackets == 0 && place.column >= self.inner_column() {
            self.indents.push(place.column);
            self.insert(kind, number, place);
        }
    }

    fn insert(&mut self, kind: Kind, number: usize, place: Place) {
        self.queue.insert(number - self.taken, Token { kind, at: place.at, source: "" });
    }

    fn name(&mut self, sign: char) -> Result<(), Stop> {
        let at = self.place.at;
        self.advance(1);
        let name = self.skip_while(|it| !is_blank(it) && !":,[]{}/.*&".contains(it));
        if name.is_empty() || self.rest().starts_with(['[', '{', '/', '.', '*', '&']) {
            return stop(at, format!("text cannot begin with {sign}: put it in quotes"));
        }
        Ok(())
    }

    fn plain(&mut self) {
        let signs = if self.brackets == 0 { "" } else { ",[]{}" };
        let ends = |rest: &str| is_gap(rest) || rest.starts_with(|it| signs.contains(it));
        loop {
            let rest = self.rest();
            let end = rest.char_indices().find(|&(at, it)| match it {
                ':' => ends(&rest[at + 1..]),
                '?' => self.brackets > 0,
                _ => is_blank(it) || signs.contains(it),
            });
            match end.map_or(rest.len(), |(at, _)| at) {
                0 => return,
                length => self.advance(length),
            }
            self.may_be_key = false;
            self.skip_while(|it| it == ' ' || it == '\t');
            while self.skip_break() {
                self.may_be_key = true;
                if self.rest().starts_with("---") || self.is_at_marker() {
                    return;
                }
                self.skip_while(|it| it == ' ');
            }
            let is_outside = self.brackets == 0 && self.place.column < self.inner_column();
            if is_outside || self.rest().starts_with('#') {
                return;
            }
        }
    }

    fn quoted(&mut self, quote: char) -> Result<(), Stop> {
        let at = self.place.at;
        self.advance(1);
        while !self.rest().is_empty() && !self.is_at_marker() {
            let mut chars = self.rest().chars();
            match (quote, chars.next(), chars.next()) {
                ('\'', Some('\''), Some('\'')) | ('"', Some('\\'), Some('\\' | '"')) => {
                    self.advance(2);
                }
                (_, Some(first), _) if first == quote => {
                    self.advance(1);
                    return Ok(());
                }
                (_, first, _) => self.advance(first.map_or(0, char::len_utf8)),
            }
        }
        stop(at, format!("this quote is never closed: add a {quote} where the text ends"))
    }

    fn block(&mut self) -> Result<(), Stop> {
        let at = self.place.at;
        let header = self.skip_while(|it| !is_blank(it));
        self.skip_to_line_end();
        if self.rest().starts_with('\t') {
            return stop(self.place.at, TAB);
        }
        let (stated, is_valid) = match header.as_bytes()[1..] {
            [] | [b'+' | b'-'] => (None, true),
            [digit] | [digit, b'+' | b'-'] | [b'+' | b'-', digit] => {
                (Some(usize::from(digit.wrapping_sub(b'1'))), (b'1'..=b'9').contains(&digit))
            }
            _ => (None, false),
        };
        if !is_valid || !(self.skip_break() || self.rest().is_empty()) {
            let cure = "begin the text on the next line, or put it in quotes";
            return stop(at, format!("text cannot follow {header:.1} on its line: {cure}"));
        }
        let mut indent = self.inner_column().max(1) + stated.unwrap_or(0);
        if stated.is_none() {
            let lead = self.rest().split(|it| it != ' ' && !BREAKS.contains(&it)).next();
            indent = lead.unwrap_or_default().split(BREAKS).map(str::len).fold(indent, usize::max);
        }
        loop {
            if self.skip_while(|it| it == ' ').len() >= indent {
                self.skip_while(|it| !BREAKS.contains(&it));
            }
            if !self.skip_break() {
                return Ok(());
            }
        }
    }

    /// The first column that is inside the present block.
    fn inner_column(&self) -> usize {
        self.indents.last().map_or(0, |indent| indent + 1)
    }

    fn is_at_marker(&self) -> bool {
        let after = |marker| self.rest().strip_prefix(marker);
        self.place.column == 0 && after("---").or(after("...")).is_some_and(is_gap)
    }

    /// Skips spaces and a comment, and stops at anything else.
    fn skip_to_line_end(&mut self) {
        self.skip_while(|it| it == ' ');
        if self.rest().starts_with('#') {
            self.skip_while(|it| !BREAKS.contains(&it));
        }
    }

    fn skip_break(&mut self) -> bool {
        let found = self.rest().chars().next().filter(|it| BREAKS.contains(it));
        self.advance(found.map_or(0, char::len_utf8));
        found.is_some()
    }

    fn skip_while(&mut self, fits: impl Fn(char) -> bool) -> &'text str {
        let rest = self.rest();
        let skipped = &rest[..rest.find(|it| !fits(it)).unwrap_or(rest.len())];
        self.advance(skipped.len());
        skipped
    }

    /// CRLF counts as two lines, which changes no verdict.
    fn advance(&mut self, bytes: usize) {
        for passed in self.rest()[..bytes].chars() {
            self.place.column += 1;
            if BREAKS.contains(&passed) {
                (self.place.line, self.place.column) = (self.place.line + 1, 0);
            }
        }
        self.place.at += bytes;
    }

    fn rest(&self) -> &'text str {
        &self.text[self.place.at..]
    }
}

impl Candidate {
    fn dismiss(self) -> Result<(), Stop> {
        if self.is_required { stop(self.place.at, NO_COLON) } else { Ok(()) }
    }
}

pub fn is_blank(it: char) -> bool {
    it == ' ' || it == '\t' || BREAKS.contains(&it)
}

fn is_gap(rest: &str) -> bool {
    rest.chars().next().is_none_or(is_blank)
}
