//! A protocol's statements as steps, with its arguments in place of its parameters.

use rustc_hash::FxHashMap;
use smol_str::{SmolStr, format_smolstr};

use super::link::{Linker, Meaning, ProtocolId};
use super::module::{Kind, Module};
use super::names::{Names, identifier};
use super::{Pair, Rule, payloads};
use crate::diagnostic::{Diagnostic, count};
use crate::limits::descend;
use crate::source::Span;
use crate::syntax::ast::{
    Block, Field, Form, Message, Name, Party, Protocol, Route, Step, StepKind,
};
use crate::syntax::parts::{Parts, name_at};

/// The name of a value, if it has one, and its [spelt](payloads) type.
type Value = (Option<Name>, Name);

/// Text that is copied counts as a step for each this many bytes, so that long names do too.
const BYTES_PER_STEP: usize = 16;

/// The instance of `id` with these `arguments`, and its size, unless that is more than `room`.
pub fn protocol(
    linker: &mut Linker,
    id: ProtocolId,
    name: SmolStr,
    arguments: &[Meaning],
    is_checked: bool,
    room: usize,
) -> Option<(Protocol, usize)> {
    let template = linker.template(id);
    let parameters = template.parameters.iter().map(|(_, name)| name.text.as_str());
    let mut reader = Reader {
        module: &linker.modules[id.0],
        position: id.0,
        linker,
        arguments: parameters.zip(arguments).collect(),
        loops: FxHashMap::default(),
        // Alone on a line, these would be read as the end of the protocol.
        loop_names: Names::without(["End", "end"]),
        open: Vec::new(),
        size: 1,
        room,
    };
    let party = |role| Party { name: reader.role(&role), holds: Vec::new() };
    let roles = Parts::of(template.roles.clone()).map(party).collect::<Vec<_>>();
    reader.size += roles.len();
    let protocol = Protocol {
        name: Name { text: name, span: template.name.span },
        form: if is_checked { Form::Named } else { Form::Aux },
        roles: Some(roles),
        body: reader.block(template.body.clone()),
    };
    let size = reader.size.max(template.body.as_str().len() / BYTES_PER_STEP);
    (size <= room).then_some((protocol, size))
}

struct Reader<'a, 'r> {
    linker: &'r mut Linker<'a>,
    module: &'a Module<'a>,
    /// Of the module, among the modules.
    position: usize,
    arguments: FxHashMap<&'r str, &'r Meaning>,
    /// For each loop's name, what it becomes and how many loops of that name are open.
    loops: FxHashMap<SmolStr, (SmolStr, usize)>,
    loop_names: Names,
    /// The names of the open loops, as written.
    open: Vec<SmolStr>,
    /// The steps so far, with their roles and values.
    size: usize,
    room: usize,
}

impl Reader<'_, '_> {
    fn block(&mut self, pair: Pair) -> Block {
        let mut block = Block { span: self.module.span(&pair), steps: Vec::new() };
        self.statements(pair, &mut block.steps);
        block
    }

    fn statements(&mut self, block: Pair, steps: &mut Vec<Step>) {
        let mut pairs = block.into_inner();
        steps.reserve(pairs.len());
        descend(|| {
            while let Some(pair) = pairs.next().filter(|_| self.size <= self.room) {
                let (rule, mut span) = (pair.as_rule(), self.module.span(&pair));
                self.size += 1;
                if rule == Rule::plain {
                    steps.push(Step { span, kind: self.plain(&pair) });
                    continue;
                }
                let mut parts = Parts::of(pair);
                let kind = match rule {
                    Rule::transfer => self.transfer(parts),
                    Rule::choice => {
                        let at = self.role(&parts.need());
                        let branches: Vec<_> = parts.map(|branch| self.block(branch)).collect();
                        span = span.to(branches.last().map_or(span, |last| last.span));
                        Some(StepKind::Choice(at, branches))
                    }
                    // A loop reaches to the end of its block, so the last one needs no brackets.
                    Rule::recursion if pairs.is_empty() => {
                        return self.recursion(span, parts, steps);
                    }
                    Rule::recursion => {
                        let mut group = Block { span, steps: Vec::new() };
                        self.recursion(span, parts, &mut group.steps);
                        Some(StepKind::Group(group))
                    }
                    Rule::jump => self.jump(&parts.need()),
                    Rule::call => self.call(parts, span),
                    _ => None,
                };
                steps.extend(kind.map(|kind| Step { span, kind }));
            }
        });
    }

    /// `label() from A to B;`
    fn plain(&self, pair: &Pair) -> StepKind {
        let (source, mut start) = (self.module.source, pair.as_span().start());
        let mut words = pair.as_str().as_bytes().split(|&byte| byte == b' ');
        let [label, _, from, _, to] = ["()", "", "", "", ";"].map(|ending| {
            let length = words.next().unwrap_or_default().len();
            let span = source.span_of(start..start + length - ending.len());
            start += length + 1;
            span
        });
        let [label, from, to] = [label, from, to].map(|span| name_at(source, span));
        let (span, payload) = (label.span, Some(Box::default()));
        let route = Route { from: renamed(from), to: vec![renamed(to)] };
        StepKind::Send(route, Message { span, label, payload, gifts: Box::default() })
    }

    fn transfer(&mut self, mut parts: Parts<Rule>) -> Option<StepKind> {
        let (label, values) = self.message(&mut parts)?;
        let from = self.role(&parts.need());
        let mut to = vec![self.role(&parts.need())];
        to.extend(parts.map(|role| self.role(&role)));
        self.size += to.len() - 1;

        // Our payloads name all of their values or none.
        let taken = values.iter().filter_map(|(name, _)| Some(name.as_ref()?.text.as_str()));
        let is_mixed = (1..values.len()).contains(&taken.clone().count());
        let mut spare = is_mixed.then(|| Names::without(taken));
        let field = |(name, ty): Value| {
            let text = spare.as_mut().filter(|_| name.is_none()).map(|it| it.fresh("value".into()));
            let name = name.or(text.map(|text| Name { text, span: ty.span }));
            Field { name, ty: payloads::tree(&ty.text, ty.span) }
        };
        let span = label.span.to(values.last().map_or(label.span, |(_, ty)| ty.span));
        let payload = Some(values.into_iter().map(field).collect());
        let message = Message { span, label, payload, gifts: Box::default() };
        Some(StepKind::Send(Route { from, to }, message))
    }

    fn message(&mut self, parts: &mut Parts<Rule>) -> Option<(Name, Vec<Value>)> {
        let first = parts.need();
        let label = self.module.name(&first);
        let (label, values) = if first.as_rule() == Rule::signature {
            let Meaning::Message(text, values) = self.meaning(&label, Kind::Signature)? else {
                return self.misuse(&label, "is a type, not a message", "a `sig` or `Label(…)`");
            };
            let here = |text| Name { text, span: label.span };
            let value = |(name, ty): (Option<_>, _)| (name.map(here), here(ty));
            (here(text), values.into_iter().map(value).collect())
        } else {
            let values = std::iter::from_fn(|| {
                let name = parts.eat(Rule::field_name).map(|name| self.role(&name));
                let ty = self.module.name(&parts.eat(Rule::type_name)?);
                Some(self.ty(&ty).map(|text| (name, Name { text, span: ty.span })))
            });
            (label, values.collect::<Option<Vec<_>>>()?)
        };
        self.size += values.len();
        Some((label, values))
    }

    fn ty(&mut self, name: &Name) -> Option<SmolStr> {
        match self.meaning(name, Kind::Type)? {
            Meaning::Type(spelling) => Some(spelling),
            Meaning::Message(..) => self.misuse(name, "is a message, not a type", "a `type`"),
        }
    }

    fn meaning(&mut self, name: &Name, kind: Kind) -> Option<Meaning> {
        let argument = self.arguments.get(name.text.as_str()).map(|&meaning| meaning.clone());
        self.size += argument.as_ref().map_or(0, Meaning::bytes) / BYTES_PER_STEP;
        argument.or_else(|| self.linker.find(self.position, name, kind))
    }

    fn misuse<T>(&mut self, name: &Name, fault: &str, wanted: &str) -> Option<T> {
        let error = Diagnostic::error("bad-type", name.span, format!("`{}` {fault}", name.text));
        self.linker.reject(error.help(format!("this place takes {wanted}")));
        None
    }

    fn recursion(&mut self, whole: Span, mut parts: Parts<Rule>, steps: &mut Vec<Step>) {
        let Name { text: written, span } = self.module.name(&parts.need());
        let (text, open) = self.loops.entry(written.clone()).or_insert_with(|| {
            // A jump to `μs` would be read as a loop called `s`.
            let prefix = if written.starts_with(['μ', 'µ', '𝜇']) { "_" } else { "" };
            (self.loop_names.fresh(identifier(format_smolstr!("{prefix}{written}"))), 0)
        });
        *open += 1;
        let kind = StepKind::Loop(Name { text: text.clone(), span });
        steps.push(Step { span: whole.to(span), kind });
        self.open.push(written.clone());
        self.statements(parts.need(), steps);
        self.open.pop();
        self.loops.entry(written).and_modify(|(_, open)| *open -= 1);
    }

    fn jump(&mut self, name: &Pair) -> Option<StepKind> {
        let name = self.module.name(name);
        if let Some((text, 1..)) = self.loops.get(&name.text) {
            return Some(StepKind::Jump(Name { text: text.clone(), span: name.span }));
        }
        let open = self.open.iter().map(SmolStr::as_str);
        let mut error = self.linker.speller.unknown("unknown-loop", "loop", &name, open);
        error.help.get_or_insert_with(|| {
            format!("`continue {0};` has to be inside `rec {0} {{ … }}`", name.text)
        });
        self.linker.reject(error);
        None
    }

    fn call(&mut self, mut parts: Parts<Rule>, span: Span) -> Option<StepKind> {
        let path = self.module.name(&parts.need());
        let id = self.linker.find_protocol(self.position, &path)?;
        let callee = self.linker.template(id);
        let given = Vec::from_iter(std::iter::from_fn(|| parts.eat(Rule::argument)));
        if given.len() != callee.parameters.len() {
            let has = count(callee.parameters.len(), "parameter");
            let message =
                format!("{} has {has} in `<…>`, but this call gives {}", path.text, given.len());
            let error = Diagnostic::error("bad-call", span, message).label(span, "called here");
            self.linker.reject(error.label(callee.name.span, "declared here"));
            return None;
        }
        let arguments = given.into_iter().zip(&callee.parameters);
        let arguments = arguments.map(|(argument, &(kind, _))| self.argument(argument, kind));
        let arguments = arguments.collect::<Option<Vec<_>>>()?;
        let roles: Vec<_> = parts.map(|role| self.role(&role)).collect();
        self.size += arguments.len() + roles.len();
        let text = self.linker.instance(id, arguments);
        Some(StepKind::Call(Name { text, span: path.span }, roles))
    }

    fn argument(&mut self, argument: Pair, kind: Kind) -> Option<Meaning> {
        let (whole, mut parts) = (self.module.name(&argument), Parts::of(argument));
        if kind == Kind::Signature {
            let (label, values) = self.message(&mut parts)?;
            let value = |(name, ty): Value| (name.map(|name| name.text), ty.text);
            return Some(Meaning::Message(label.text, values.into_iter().map(value).collect()));
        }
        match parts.eat(Rule::signature) {
            Some(_) => self.ty(&whole).map(Meaning::Type),
            None => self.misuse(&whole, "is a message, not a type", "a `type`"),
        }
    }

    /// The name of a role or a value.
    fn role(&self, pair: &Pair) -> Name {
        renamed(self.module.name(pair))
    }
}

fn renamed(Name { text, span }: Name) -> Name {
    Name { text: identifier(text), span }
}
