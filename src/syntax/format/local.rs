//! Local types.

use super::page::{Brackets, Page};
use crate::limits::descend;
use crate::model::Direction;
use crate::syntax::ast::{Action, Definition, Local, Menu, Prefix, Tail};

impl Page<'_> {
    pub(super) fn definition(&mut self, definition: &Definition) {
        self.token(definition.span.start, if definition.is_role { "role " } else { "" });
        self.name(&definition.name);
        self.text(" =");
        self.local(&definition.body);
    }

    /// `End` is always written, or the next line could be read as going on with this type.
    fn local(&mut self, local: &Local) {
        let (margin, mut space) = (self.level, " ");
        for prefix in ungrouped(local).flat_map(|local| &local.prefixes) {
            match prefix {
                Prefix::Action(action) => {
                    self.fill(margin, action.span.start, space, |page| page.action(action));
                }
                Prefix::Loop(name, span) => {
                    self.fill(margin, span.start, space, |page| page.loop_head(span.start, name));
                }
            }
            self.text(".");
            space = "";
        }
        let mut word = |at, text| self.fill(margin, at, space, |page| page.token(at, text));
        match tail(local) {
            Some(Tail::Jump(name)) => word(name.span.start, &name.text),
            Some(Tail::End(span)) => word(span.start, "End"),
            Some(Tail::Group(_)) | None => word(local.span.end, "End"),
            Some(Tail::Menu(menu)) => {
                self.fill(margin, menu.span.start, space, |page| page.menu_head(menu));
                descend(|| self.options(menu));
            }
        }
        self.level = margin;
    }

    fn action(&mut self, action: &Action) {
        self.token(action.span.start, action.peer.as_ref().map_or("", |peer| &peer.text));
        self.text(match action.direction {
            Some(Direction::Send) => "!",
            Some(Direction::Receive) => "?",
            None => "",
        });
        self.message(&action.message);
    }

    fn menu_head(&mut self, menu: &Menu) {
        if let Some(peer) = &menu.peer {
            self.name(peer);
            self.text(" ");
        }
        let at = menu.peer.as_ref().map_or(menu.span.start, |peer| peer.span.end);
        let sign = match menu.direction {
            Direction::Send => self.sign(at, "⊕{", "+{"),
            Direction::Receive => "&{",
        };
        self.token(at, sign);
    }

    fn options(&mut self, menu: &Menu) {
        let mut bodies = menu.options.iter().filter_map(|(_, body)| body.as_ref());
        let nests = bodies.any(|body| matches!(tail(body), Some(Tail::Menu(_))));
        let print = |page: &mut Self, (action, body): &(Action, Option<Local>)| {
            page.action(action);
            if let Some(body) = body {
                page.text(":");
                page.local(body);
            }
        };
        let brackets = Brackets::braces(menu.span.end, !nests);
        self.list(brackets, &menu.options, |(action, _)| action.span.start, print);
    }
}

/// A type, and those in the parentheses that end it. Such parentheses change nothing.
fn ungrouped(local: &Local) -> impl Iterator<Item = &Local> {
    std::iter::successors(Some(local), |local| match &local.tail {
        Some(Tail::Group(inner)) => Some(inner),
        _ => None,
    })
}

fn tail(local: &Local) -> Option<&Tail> {
    ungrouped(local).last()?.tail.as_ref()
}
