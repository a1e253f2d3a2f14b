//! XML, as a stream of events. A reference to an entity is one event, and is never looked up.

use quick_xml::Reader;
use quick_xml::escape::{resolve_predefined_entity, unescape_with};
use quick_xml::events::{BytesStart, Event};

use super::stop::Stop;
use crate::model::limits;

/// The rules that the reader leaves to its caller.
#[derive(Default)]
struct Document {
    /// Where each element that is open begins.
    open: Vec<usize>,
    has_root: bool,
    /// Then any entity may have been declared.
    has_doctype: bool,
}

pub fn check(text: &str) -> Result<(), Stop> {
    if let Some(at) = text.find(|c| c < ' ' && !"\t\r\n".contains(c)) {
        return Err((at, "XML has no such control character".into()));
    }
    let (mut reader, mut document) = (Reader::from_str(text), Document::default());
    reader.config_mut().check_comments = true;
    loop {
        let at = reader.buffer_position() as usize;
        match reader.read_event() {
            Ok(Event::Eof) => break,
            Ok(event) => {
                document.take(&event, at).map_err(|problem| (at + blanks(&event), problem))?;
            }
            Err(error) => return Err((reader.error_position() as usize, error.to_string())),
        }
    }
    match document.open.last() {
        Some(&at) => Err((at, "this element is never closed".into())),
        None if document.has_root => Ok(()),
        None => Err((text.len(), "there is no element".into())),
    }
}

/// How many bytes of white space a text begins with.
fn blanks(event: &Event) -> usize {
    if let Event::Text(text) = event { text.len() - text.trim_ascii_start().len() } else { 0 }
}

impl Document {
    fn take(&mut self, event: &Event, at: usize) -> Result<(), String> {
        let is_outside = self.open.is_empty();
        match event {
            Event::Start(_) | Event::Empty(_) if is_outside && self.has_root => {
                return Err("there is a second root element".into());
            }
            Event::Start(_) | Event::Empty(_) if self.open.len() == limits::NESTING_MAX => {
                return Err(format!("it is nested more than {} deep", limits::NESTING_MAX));
            }
            Event::Start(tag) | Event::Empty(tag) => {
                self.check_tag(tag)?;
                self.has_root = true;
                self.open.extend(matches!(event, Event::Start(_)).then_some(at));
            }
            Event::End(_) => _ = self.open.pop(),
            Event::Text(text) if text.trim_ascii().is_empty() => {}
            Event::Text(_) | Event::CData(_) | Event::GeneralRef(_) if is_outside => {
                return Err("there is text outside the root element".into());
            }
            Event::GeneralRef(name) => self.check_references(&format!("&{};", &**name))?,
            Event::Decl(_) if at > 0 => {
                return Err("nothing may come before <?xml, not even a blank line".into());
            }
            Event::DocType(_) => self.has_doctype = true,
            _ => {}
        }
        Ok(())
    }

    fn check_tag(&self, tag: &BytesStart) -> Result<(), String> {
        check_name(tag.name().0)?;
        tag.attributes().try_for_each(|attribute| {
            let attribute = attribute.map_err(|error| error.to_string())?;
            check_name(attribute.key.0)?;
            if attribute.value.contains('<') {
                return Err("in a value, write < as &lt;".into());
            }
            self.check_references(&attribute.value)
        })?;
        let mut rest = tag.attributes_raw();
        while let Some(at) = rest.find(['"', '\'']) {
            rest = rest[at + 1..].split_once(&rest[at..=at]).unwrap_or_default().1;
            if rest.starts_with(|c: char| !c.is_ascii_whitespace()) {
                return Err("attributes need a space between them".into());
            }
        }
        Ok(())
    }

    fn check_references(&self, text: &str) -> Result<(), String> {
        let declared = |name: &str| (self.has_doctype && check_name(name).is_ok()).then_some("");
        let known = unescape_with(text, |name| resolve_predefined_entity(name).or(declared(name)));
        known.map(drop).map_err(|_| "& begins no entity that is known; write it as &amp;".into())
    }
}

fn check_name(name: &str) -> Result<(), String> {
    let may_begin = |c: char| c.is_ascii_alphabetic() || "_:".contains(c) || !c.is_ascii();
    let may_follow = |c: char| may_begin(c) || c.is_ascii_digit() || "-.".contains(c);
    match name.starts_with(may_begin) && name.chars().all(may_follow) {
        true => Ok(()),
        false => Err(format!("{name:?} is not a name; in a text, write < as &lt;")),
    }
}
