//! The four conditions that every view of every role has to meet.

use petgraph::graph::EdgeIndex;

use super::Context;
use super::explain::Faults;
use super::race::Races;
use crate::diagnostic::Diagnostic;
use crate::limits::{Budget, Limit};
use crate::local::slice::Slice;
use crate::local::views::{Move, View, Views};
use crate::model::{Direction, InteractionGraph, Machine, RoleId};

/// A role's later faults are mostly echoes of its first few.
const MOST_FAULTS_OF_ROLE: usize = 8;

/// A condition that a view fails.
pub enum Fault {
    /// It offers this send, which some of its nodes do not lead to.
    Send(EdgeIndex),
    /// It offers both.
    Mixed { send: EdgeIndex, receive: EdgeIndex },
    /// After `expected`, the edges of `arrival` bring a message that it would read as `mistaken`.
    Receive { expected: EdgeIndex, arrival: Vec<EdgeIndex>, mistaken: EdgeIndex },
    /// It offers this receive, though the role's part may be over.
    Finish(EdgeIndex),
}

pub struct Checker<'a> {
    pub faults: Faults<'a>,
    context: Context<'a>,
    graph: &'a InteractionGraph,
    races: Races<'a>,
}

impl<'a> Checker<'a> {
    pub fn new(context: Context<'a>, graph: &'a InteractionGraph) -> Self {
        Self {
            faults: Faults::new(context, graph),
            context,
            graph,
            races: Races::new(graph, context.vocabulary),
        }
    }

    /// The automaton of a role's views, or nothing if it has a fault.
    pub fn project(
        &mut self,
        role: RoleId,
        slice: &Slice,
        budget: &mut Budget,
    ) -> Result<Option<Machine>, Limit> {
        let mut views = Views::new(self.graph, slice, role);
        let mut found = 0;
        while found < MOST_FAULTS_OF_ROLE
            && let Some(view) = views.advance(budget)?
        {
            if let Some(clash) = self.payload_clash(role, view) {
                self.faults.add_plain(clash);
                found += 1;
            } else if let Some(fault) = self.fault(role, view, budget)? {
                let view = view.id;
                self.faults.add(role, &views.machine, view, &fault, budget)?;
                found += 1;
            }
        }
        Ok((found == 0).then_some(views.machine))
    }

    fn fault(
        &mut self,
        role: RoleId,
        view: &View,
        budget: &mut Budget,
    ) -> Result<Option<Fault>, Limit> {
        let (Some(first), Some(last)) = (view.moves.first(), view.moves.last()) else {
            return Ok(None);
        };
        Ok(match (first.action.direction, last.action.direction) {
            (Direction::Send, Direction::Receive) => {
                Some(Fault::Mixed { send: first.edge, receive: last.edge })
            }
            (Direction::Send, _) => {
                let is_missed = |moves: &&[Move]| {
                    let stops = moves.chunk_by(|a, b| a.last_stop == b.last_stop);
                    stops.filter(|moves| moves[0].last_stop.is_some()).count() < view.last_stops
                };
                view.by_action().find(is_missed).map(|moves| Fault::Send(moves[0].edge))
            }
            _ if view.may_be_done => Some(Fault::Finish(first.edge)),
            _ if first.action.peer != last.action.peer => self.races.find(role, view, budget)?,
            _ => None,
        })
    }

    fn payload_clash(&self, role: RoleId, view: &View) -> Option<Diagnostic> {
        view.by_action().nth(1)?;
        let key = |step: &Move| {
            (
                step.action.direction,
                step.action.peer,
                self.context.vocabulary.message(step.action.message).label,
            )
        };
        let mut distinct: Vec<_> = view.by_action().map(|moves| moves[0]).collect();
        distinct.sort_by_key(key);
        let pair = distinct.array_windows().find(|[a, b]| key(a) == key(b))?;
        Some(self.context.payload_clash(
            role,
            pair.map(|step| (step.action.message, self.graph[step.edge].span)),
        ))
    }
}
