//! Reads one statement from left to right.

use sqlparser::tokenizer::Token;

use super::statements::Lexeme;

/// What is left of the statement.
pub struct Cursor<'a>(pub &'a [Lexeme]);

impl<'a> Cursor<'a> {
    fn take_if(&mut self, is_meant: impl FnOnce(&Lexeme) -> bool) -> Option<&'a Lexeme> {
        let (first, rest) = self.0.split_first().filter(|it| is_meant(it.0))?;
        self.0 = rest;
        Some(first)
    }

    pub fn take(&mut self, token: &Token) -> bool {
        self.take_if(|it| it.token == *token).is_some()
    }

    /// Takes one of these.
    pub fn take_keyword(&mut self, keywords: &[&str]) -> bool {
        self.take_if(|it| it.is(keywords)).is_some()
    }

    /// Takes any number of these.
    pub fn skip_keywords(&mut self, keywords: &[&str]) {
        while self.take_keyword(keywords) {}
    }

    pub fn take_name(&mut self) -> Option<&'a str> {
        self.take_if(|it| it.name().is_some())?.name()
    }

    /// The items of a list in parentheses.
    pub fn take_list(&mut self) -> Option<Vec<&'a [Lexeme]>> {
        let (_, all) = self.0.split_first().filter(|it| it.0.token == Token::LParen)?;
        let (mut items, mut start, mut depth) = (Vec::new(), 0, 0_usize);
        for (at, lexeme) in all.iter().enumerate() {
            match lexeme.token {
                Token::LParen => depth += 1,
                Token::RParen if depth > 0 => depth -= 1,
                Token::Comma if depth == 0 => {
                    items.push(&all[start..at]);
                    start = at + 1;
                }
                Token::RParen => {
                    items.push(&all[start..at]);
                    self.0 = &all[at + 1..];
                    return Some(items);
                }
                _ => {}
            }
        }
        None
    }
}
