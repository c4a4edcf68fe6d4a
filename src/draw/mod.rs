//! Pictures of verified protocols.
//!
//! A view is first a `Sequence` or a `Graph`, which say what there is to see. Mermaid and DOT lay
//! those out themselves. For SVG, `lifelines` and `layers` place them in a `Scene`.
//!
//! ```
//! use mpst::draw::{Format, Picture};
//!
//! let analysis = mpst::Analysis::of_text("ask.proto", "A → B: Request. B → A: Response");
//! let protocol = &analysis.verified().expect("it is coherent")[0];
//! let text = Picture::roles(protocol, None).render(Format::Mermaid, &Default::default());
//! assert!(text.expect("only SVG has a limit").starts_with("flowchart"));
//! ```

mod arrange;
mod graph;
mod layers;
mod lifelines;
mod scene;
mod sequence;
mod text;

use askama::Template;
use graph::{Graph, Kind};
use scene::{Scene, Stroke, Style};
use sequence::{Frame, Row, Sequence};
use text::Text;

use crate::Analysis;
use crate::diagnostic::Diagnostic;
use crate::limits::{Limit, Limits};
use crate::model::{Protocol, RoleId};
use crate::source::Span;

/// One view of a protocol, ready to be written in any [`Format`].
#[derive(Debug)]
pub struct Picture {
    title: Text,
    span: Span,
    view: View,
}

#[derive(Debug)]
enum View {
    Sequence(Sequence),
    States(Graph),
    Roles(Graph),
}

/// A language for pictures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A finished image.
    Svg,
    /// What code hosts render in Markdown.
    Mermaid,
    /// Input for Graphviz.
    Dot,
}

impl Picture {
    /// The messages in the order of the source, or only those of `role`. A protocol that is made of
    /// local types has no such order, and gives `None`.
    pub fn sequence(
        analysis: &Analysis,
        protocol: &Protocol,
        role: Option<RoleId>,
    ) -> Option<Self> {
        let sequence = Sequence::new(analysis.trees(), protocol, role)?;
        Some(Self::new(protocol, role, View::Sequence(sequence)))
    }

    /// The state machine of `role`, or else of the protocol. For a protocol that is made of local
    /// types, that is each role's machine side by side.
    pub fn states(protocol: &Protocol, role: Option<RoleId>) -> Self {
        Self::new(protocol, role, View::States(Graph::states(protocol, role)))
    }

    /// Who sends what to whom, or only to and from `role`.
    pub fn roles(protocol: &Protocol, role: Option<RoleId>) -> Self {
        Self::new(protocol, role, View::Roles(Graph::roles(protocol, role)))
    }

    /// The picture as text. Only SVG can be refused, for going past [`Limits::picture`].
    pub fn render(&self, format: Format, limits: &Limits) -> Result<String, Box<Diagnostic>> {
        let title = &self.title;
        let mut text = match (format, &self.view) {
            (Format::Svg, _) => {
                let refusal = |limit| Box::new(limits.refuse(limit, Span::at(self.span.start)));
                Svg { title, scene: self.scene(limits.picture).map_err(refusal)? }.to_string()
            }
            (Format::Mermaid, View::Sequence(sequence)) => MermaidSequence { sequence }.to_string(),
            (Format::Mermaid, View::States(graph)) => MermaidStates { graph }.to_string(),
            (Format::Mermaid, View::Roles(graph)) => MermaidRoles { graph }.to_string(),
            (Format::Dot, View::Sequence(sequence)) => {
                DotScene { title, scene: lifelines::scene(sequence) }.to_string()
            }
            (Format::Dot, View::States(graph) | View::Roles(graph)) => {
                DotGraph { title, graph }.to_string()
            }
        };
        text.push('\n');
        Ok(text)
    }

    fn new(protocol: &Protocol, role: Option<RoleId>, view: View) -> Self {
        let title = match role {
            Some(role) => {
                Text::new(format_args!("{} in {}", protocol.role(role).name, protocol.name))
            }
            None => Text::new(&protocol.name),
        };
        Self { title, span: protocol.span, view }
    }

    fn scene(&self, most_parts: usize) -> Result<Scene, Limit> {
        match &self.view {
            View::Sequence(Sequence { roles, rows }) if roles.len() + rows.len() > most_parts => {
                Err(Limit::Picture)
            }
            View::Sequence(sequence) => Ok(lifelines::scene(sequence)),
            View::States(graph) | View::Roles(graph) => layers::scene(graph, most_parts),
        }
    }
}

#[derive(Template)]
#[template(path = "draw/scene.svg")]
struct Svg<'a> {
    title: &'a Text,
    scene: Scene,
}

/// Graphviz has no sequence diagrams, so it is given every position.
#[derive(Template)]
#[template(path = "draw/scene.dot", escape = "none")]
struct DotScene<'a> {
    title: &'a Text,
    scene: Scene,
}

#[derive(Template)]
#[template(path = "draw/graph.dot", escape = "none")]
struct DotGraph<'a> {
    title: &'a Text,
    graph: &'a Graph,
}

#[derive(Template)]
#[template(path = "draw/sequence.mmd", escape = "none")]
struct MermaidSequence<'a> {
    sequence: &'a Sequence,
}

#[derive(Template)]
#[template(path = "draw/states.mmd", escape = "none")]
struct MermaidStates<'a> {
    graph: &'a Graph,
}

#[derive(Template)]
#[template(path = "draw/roles.mmd", escape = "none")]
struct MermaidRoles<'a> {
    graph: &'a Graph,
}
