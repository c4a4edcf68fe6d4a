//! Pictures of verified protocols.
//!
//! A view is first a `Sequence` or a `Graph`, which say what there is to see. Mermaid and DOT lay
//! those out themselves. For SVG, `lifelines` and `layers` place them in a `Scene`.
//!
//! ```
//! use mpst::draw::{Format, Picture, View};
//!
//! let analysis = mpst::Analysis::of_text("ask.proto", "A → B: Request. B → A: Response");
//! let protocol = &analysis.verified().expect("it is coherent")[0];
//! let picture = Picture { protocol, view: View::Roles, role: None, format: Format::Mermaid };
//! let text = picture.draw(&analysis, &Default::default()).expect("it is small");
//! assert!(text.starts_with("flowchart"));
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
use crate::limits::Limits;
use crate::model::{Protocol, RoleId};

/// What to draw, and how.
#[derive(Clone, Copy, Debug)]
pub struct Picture<'a> {
    /// Its subject.
    pub protocol: &'a Protocol,
    /// Which side of the protocol it shows.
    pub view: View,
    /// Shows only what this role sends and receives.
    pub role: Option<RoleId>,
    /// Its language.
    pub format: Format,
}

/// A way to look at a protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum View {
    /// The messages in order, with their choices, loops and calls.
    Sequence,
    /// The state machine of the protocol, or of one role.
    States,
    /// Who sends what to whom.
    Roles,
}

/// A language for pictures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Format {
    /// A finished image.
    Svg,
    /// For Markdown on a code host.
    Mermaid,
    /// For Graphviz.
    Dot,
}

/// Why there is no picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// [`View::Sequence`] was asked of a protocol that has no global type.
    #[error("local types give no one order of messages")]
    NoOrder,
    /// It would go past [`Limits::picture`].
    #[error("the picture has too many parts")]
    TooLarge,
}

impl Picture<'_> {
    /// The picture as text. `analysis` is the one that verified the protocol.
    pub fn draw(self, analysis: &Analysis, limits: &Limits) -> Result<String, Refusal> {
        let Self { protocol, view, role, format } = self;
        let room = &mut Room(limits.picture);
        let title = &match role.map(|role| &protocol.role(role).name) {
            Some(role) => Text::new(format_args!("{role} in {}", protocol.name)),
            None => Text::new(&protocol.name),
        };
        let text = if view == View::Sequence {
            let sequence = &Sequence::new(analysis.trees(), protocol, role, room)?;
            match format {
                Format::Svg => Svg { title, scene: lifelines::scene(sequence) }.to_string(),
                Format::Mermaid => MermaidSequence { sequence }.to_string(),
                Format::Dot => DotScene { title, scene: lifelines::scene(sequence) }.to_string(),
            }
        } else {
            let build = if view == View::States { Graph::states } else { Graph::roles };
            let graph = &build(protocol, role, room)?;
            match format {
                Format::Svg => Svg { title, scene: layers::scene(graph, room)? }.to_string(),
                Format::Mermaid if view == View::States => MermaidStates { graph }.to_string(),
                Format::Mermaid => MermaidRoles { graph }.to_string(),
                Format::Dot => DotGraph { title, graph }.to_string(),
            }
        };
        Ok(text + "\n")
    }
}

/// What is left of [`Limits::picture`]. A part is paid for as it is made, so a refusal is quick.
struct Room(usize);

impl Room {
    fn take(&mut self, text: &Text) -> Result<(), Refusal> {
        self.0 = self.0.checked_sub(text.parts()).ok_or(Refusal::TooLarge)?;
        Ok(())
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
