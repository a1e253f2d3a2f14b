//! YAML as Spring Boot loads it: SnakeYAML's dialect, and what Spring can then flatten into
//! properties. Nothing is built. Of each node only a summary is kept, which an alias copies.

mod scalar;
mod tokens;

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, Hash, RandomState};

use self::scalar::{Scalar, unquote};
use self::tokens::{Kind, Token, Tokens};
use super::stop::{Stop, stop};
use crate::model::limits::{YAML_ANCHORS_MAX, YAML_NESTING_MAX};

const ODD_KEY: &str = "within a list, Spring takes only text as a key: put this one in quotes";
const ODD_MERGE: &str = "within a list, Spring merges only an alias: write these keys without <<";

pub fn check(text: &str) -> Result<(), Stop> {
    let is_barred = |it: char| {
        it.is_control() && !"\t\n\r\u{85}".contains(it) || matches!(it, '\u{fffe}' | '\u{ffff}')
    };
    if let Some((at, barred)) = text.char_indices().find(|&(_, it)| is_barred(it)) {
        let cure = format!("remove it, or write \\u{:04x} in double quotes", u32::from(barred));
        return stop(at, format!("this character is not allowed: {cure}"));
    }
    Reader { tokens: Tokens::new(text), ..Reader::default() }.documents()
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Text,
    Null,
    Merge,
    OtherScalar,
    Mapping,
    List { is_mergeable: bool },
}

#[derive(Clone, Copy)]
struct Node<'text> {
    shape: Shape,
    at: usize,
    /// Empty for a collection.
    source: &'text str,
    /// Equal for nodes that are the same key.
    digest: u64,
    /// What Spring would fail on if this were in a list.
    unlistable: Option<(usize, &'static str)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Key,
    Value,
    /// Of a list, or a whole document.
    Item,
    /// The value of `<<`.
    Merged,
    MergedItem,
}

#[derive(Default)]
struct Reader<'text> {
    tokens: Tokens<'text>,
    /// `None` until the node has ended.
    anchors: HashMap<&'text str, Option<Node<'text>>>,
    depth: usize,
    hasher: RandomState,
}

impl<'text> Reader<'text> {
    fn documents(&mut self) -> Result<(), Stop> {
        if let Some(dots) = self.tokens.take(Kind::DocumentEnd)? {
            return stop(dots.at, "there is no document to end: remove the dots");
        }
        loop {
            self.anchors = HashMap::new();
            self.node(Role::Item)?;
            let mut has_ended = false;
            while self.skip(Kind::DocumentEnd)? {
                has_ended = true;
            }
            while let Some(directive) = self.tokens.take(Kind::Directive)? {
                check_directive(directive)?;
                has_ended = true;
            }
            let next = self.tokens.peek()?;
            match next.kind {
                Kind::End => return Ok(()),
                _ if self.skip(Kind::DocumentStart)? => {}
                _ if has_ended => return stop(next.at, "a new document begins here: add ---"),
                _ => return misplaced(next),
            }
        }
    }

    /// Where there is no node, this reads an empty scalar.
    fn node(&mut self, role: Role) -> Result<Node<'text>, Stop> {
        let at = self.tokens.peek()?.at;
        let node = match self.tokens.take(Kind::Alias)? {
            Some(alias) => match self.anchors.get(&alias.source[1..]) {
                Some(&Some(node)) => Node { at, ..node },
                Some(None) => return stop(at, "this alias is within its own anchor: remove it"),
                None => {
                    let cure = "define one above with &, or put the text in quotes";
                    return stop(at, format!("this alias has no anchor in its document: {cure}"));
                }
            },
            None if self.depth > YAML_NESTING_MAX => {
                let cure = "join keys with dots";
                return stop(at, format!("it is nested more than {YAML_NESTING_MAX} deep: {cure}"));
            }
            None => self.anchored(role, at)?,
        };
        match node.shape {
            Shape::Merge if role != Role::Key => stop(at, "<< is only a key: put it in quotes"),
            _ => Ok(node),
        }
    }

    fn anchored(&mut self, role: Role, at: usize) -> Result<Node<'text>, Stop> {
        let early_tag = self.tokens.take(Kind::Tag)?;
        let anchor = self.tokens.take(Kind::Anchor)?.map(|it| &it.source[1..]);
        let tag = if early_tag.is_some() { early_tag } else { self.tokens.take(Kind::Tag)? };
        self.anchors.extend(anchor.map(|name| (name, None)));
        if self.anchors.len() > YAML_ANCHORS_MAX {
            return stop(at, format!("it has more than {YAML_ANCHORS_MAX} anchors: split it"));
        }
        self.depth += 1;
        let next = self.tokens.peek()?;
        let node = match next.kind {
            Kind::BlockMapping | Kind::Flow('{') => tagged(self.mapping(role, next)?, tag)?,
            Kind::BlockList | Kind::Flow('[') => tagged(self.list(role, next)?, tag)?,
            // A list in a mapping may have its dashes right under the key.
            Kind::Dash if !matches!(role, Role::Item | Role::MergedItem) => {
                tagged(self.list(role, next)?, tag)?
            }
            _ => self.scalar(at, tag)?,
        };
        self.depth -= 1;
        // If the name was used again within this node, the later anchor holds.
        if let Some(slot) = anchor.and_then(|name| self.anchors.get_mut(name)) {
            slot.get_or_insert(node);
        }
        Ok(node)
    }

    fn scalar(&mut self, at: usize, tag: Option<Token>) -> Result<Node<'text>, Stop> {
        let (source, start) =
            self.tokens.take(Kind::Scalar)?.map_or(("", at), |it| (it.source, it.at));
        let text = unquote(source, start)?;
        let scalar = match tag {
            None if source.starts_with(['"', '\'']) => Scalar::Text(&text),
            Some(tag) if tag.source != "!" => standard(tag)
                .and_then(|name| Scalar::tagged(name, &text))
                .ok_or_else(|| unfit(tag))?,
            _ => Scalar::plain(&text),
        };
        let shape = match scalar {
            Scalar::Text(_) => Shape::Text,
            Scalar::Null => Shape::Null,
            Scalar::Merge => Shape::Merge,
            _ => Shape::OtherScalar,
        };
        Ok(Node { shape, at, source, digest: self.digest(scalar), unlistable: None })
    }

    fn list(&mut self, role: Role, opener: Token) -> Result<Node<'text>, Stop> {
        let mut list = Node::empty(Shape::List { is_mergeable: true }, opener.at);
        let item_role = if role == Role::Merged { Role::MergedItem } else { Role::Item };
        self.entries(opener, Kind::Dash, |reader| {
            let next = reader.tokens.peek()?;
            let item = match next.kind {
                // `[a: b]` holds a mapping.
                Kind::Key if opener.kind == Kind::Flow('[') => {
                    let mut pair = Node::empty(Shape::Mapping, next.at);
                    reader.depth += 1;
                    reader.pair(item_role, &mut pair, &mut HashSet::new())?;
                    reader.depth -= 1;
                    pair
                }
                _ => reader.node(item_role)?,
            };
            if item.shape != Shape::Mapping {
                list.shape = Shape::List { is_mergeable: false };
            }
            list.digest = reader.digest((list.digest, item.digest));
            list.unlistable = list.unlistable.or(item.unlistable);
            Ok(())
        })?;
        match list.unlistable {
            Some((at, problem)) if matches!(role, Role::Value | Role::Item) => stop(at, problem),
            _ => Ok(list),
        }
    }

    fn mapping(&mut self, role: Role, opener: Token) -> Result<Node<'text>, Stop> {
        let (mut mapping, mut keys) = (Node::empty(Shape::Mapping, opener.at), HashSet::new());
        self.entries(opener, Kind::Key, |reader| reader.pair(role, &mut mapping, &mut keys))?;
        Ok(mapping)
    }

    /// Reads a collection to its end. In a block, each entry begins with a `sign`.
    fn entries(
        &mut self,
        opener: Token,
        sign: Kind,
        mut entry: impl FnMut(&mut Self) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let is_indented = opener.kind != Kind::Dash && self.skip(opener.kind)?;
        let Kind::Flow(bracket) = opener.kind else {
            while self.tokens.peek()?.kind == sign {
                self.skip(Kind::Dash)?;
                entry(self)?;
            }
            let is_closed = !is_indented || self.skip(Kind::BlockEnd)?;
            return if is_closed { Ok(()) } else { misplaced(self.tokens.peek()?) };
        };
        let closer = if bracket == '[' { ']' } else { '}' };
        while !self.skip(Kind::Flow(closer))? {
            let next = self.tokens.peek()?;
            if next.kind == Kind::End {
                return stop(opener.at, format!("this {bracket} is never closed: add a {closer}"));
            } else if next.kind == Kind::Flow(',') {
                return stop(next.at, "there is nothing before this comma: remove it");
            }
            entry(self)?;
            let next = self.tokens.peek()?;
            if ![Kind::Flow(closer), Kind::End].contains(&next.kind)
                && !self.skip(Kind::Flow(','))?
            {
                let cure = "add it, or put text that has any of ?:[]{} in quotes";
                return stop(next.at, format!("a comma or {closer} is expected here: {cure}"));
            }
        }
        Ok(())
    }

    /// Reads a key and its value into `mapping`, which has that `role`.
    fn pair(
        &mut self,
        role: Role,
        mapping: &mut Node,
        keys: &mut HashSet<u64>,
    ) -> Result<(), Stop> {
        let may_have_value = self.skip(Kind::Key)?;
        let key = self.node(Role::Key)?;
        let unlistable = match key.shape {
            Shape::Merge => None,
            _ if matches!(role, Role::Merged | Role::MergedItem) => Some((key.at, ODD_MERGE)),
            Shape::Null if role != Role::Key => {
                return stop(key.at, "this key is empty or null: put it in quotes");
            }
            _ if !keys.insert(key.digest) => {
                let subject = match key.source.trim_matches(['"', '\'']) {
                    "" => "this key".into(),
                    name => format!("the key {name:?}"),
                };
                return stop(key.at, format!("{subject} is there twice: keep only one"));
            }
            Shape::Text => None,
            _ => Some((key.at, ODD_KEY)),
        };
        let value_role = if key.shape == Shape::Merge { Role::Merged } else { Role::Value };
        let value = match may_have_value && self.skip(Kind::Colon)? {
            true => self.node(value_role)?,
            false => Node::empty(Shape::Null, key.at),
        };
        if key.shape == Shape::Merge
            && !matches!(value.shape, Shape::Mapping | Shape::List { is_mergeable: true })
        {
            return stop(key.at, "<< merges only mappings: give it one, or put it in quotes");
        }
        mapping.digest = mapping.digest.wrapping_add(self.digest([key.digest, value.digest]));
        mapping.unlistable = mapping.unlistable.or(unlistable).or(value.unlistable);
        Ok(())
    }

    fn skip(&mut self, kind: Kind) -> Result<bool, Stop> {
        Ok(self.tokens.take(kind)?.is_some())
    }

    fn digest(&self, value: impl Hash) -> u64 {
        self.hasher.hash_one(value)
    }
}

impl Node<'_> {
    fn empty(shape: Shape, at: usize) -> Self {
        Self { shape, at, source: "", digest: (shape == Shape::Mapping).into(), unlistable: None }
    }
}

/// Spring knows no tag like `!SHARDING`. It passes on a mapping all the same, because it is no slip
/// there, but meant for a reader such as ShardingSphere.
fn tagged<'text>(collection: Node<'text>, tag: Option<Token>) -> Result<Node<'text>, Stop> {
    let Some(tag) = tag.filter(|it| it.source != "!") else { return Ok(collection) };
    let is_custom =
        tag.source[1..].chars().all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it));
    match (standard(tag), collection.shape) {
        (Some("map"), Shape::Mapping)
        | (Some("seq"), Shape::List { .. })
        | (Some("omap" | "pairs"), Shape::List { is_mergeable: true }) => Ok(collection),
        (name, Shape::Mapping) if name == Some("set") || is_custom => {
            Ok(Node { unlistable: None, ..collection })
        }
        _ => Err(unfit(tag)),
    }
}

/// The name of one of YAML's own tags.
fn standard<'text>(tag: Token<'text>) -> Option<&'text str> {
    let in_full = || tag.source.strip_prefix("!<tag:yaml.org,2002:")?.strip_suffix('>');
    tag.source.strip_prefix("!!").or_else(in_full)
}

/// The message leaves the tag out, as it is often a password.
fn unfit(tag: Token) -> Stop {
    let cure = "put the text in quotes, or remove the tag";
    (tag.at, format!("! begins a tag, and Spring cannot apply this one: {cure}"))
}

fn check_directive(directive: Token) -> Result<(), Stop> {
    let (name, rest) =
        directive.source[1..].split_once(' ').unwrap_or((&directive.source[1..], ""));
    let is_word = name.chars().all(|it| it.is_ascii_alphanumeric() || "-_".contains(it));
    let version = rest.split(" #").next().unwrap_or_default().trim_matches(' ');
    let minor = version.strip_prefix("1.").and_then(|it| it.parse::<u8>().ok());
    match name {
        "YAML" if minor.is_none() => stop(directive.at, "Spring reads YAML 1: write %YAML 1.1"),
        _ if is_word && !name.is_empty() => Ok(()),
        _ => stop(directive.at, "text cannot begin with %: put it in quotes"),
    }
}

fn misplaced(token: Token) -> Result<(), Stop> {
    let problem = match token.kind {
        Kind::BlockList | Kind::BlockMapping | Kind::Dash | Kind::Key => {
            "this line does not fit under those above: correct its indentation"
        }
        Kind::Colon => "this colon has no key: add one, or put the text in quotes",
        _ => "the value has ended before this: put all of it in quotes, or correct the indentation",
    };
    stop(token.at, problem)
}
