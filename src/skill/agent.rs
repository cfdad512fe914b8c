//! The traits behind `#[derive(Skill)]` and `#[derive(Agent)]`.

use super::payload::{read_validated, write_validated};
use super::{Call, CardBuilder, Format, FromParts, LazySchema, PayloadError, ToParts};
use crate::v1::{AgentCard, AgentSkill, Message, Part};

/// One thing that an agent can do. The [module](super) describes the derive.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a skill",
    note = "put `#[derive(Skill)]` on it, or `#[agent(skip)]` on a field of an agent that is no skill"
)]
pub trait Skill {
    /// The id on the card.
    const ID: &'static str;
    /// The scopes that a caller must all have.
    const SCOPES: &'static [&'static str];
    /// The version on the card when the skill is an agent by itself: that of its package.
    const VERSION: &'static str;
    /// How the input travels.
    const INPUT: Format;
    /// How the output travels.
    const OUTPUT: Format;
    /// Whether the media type of a typed input picks this skill, so that no other may have it.
    const IS_INPUT_CANONICAL: bool = true;
    /// What the skill takes.
    type Input: FromParts;
    /// What the skill gives.
    type Output: ToParts;

    /// The skill's entry on a card. [`CardBuilder`] adds the scopes, which need a scheme's name.
    fn descriptor() -> AgentSkill;

    /// The schema of a [typed](Format::Typed) input, which [`read_input`](Self::read_input) enforces.
    ///
    /// The card publishes it, unless the media type is plain `application/json`.
    fn input_schema() -> Option<&'static LazySchema> {
        None
    }

    /// The schema of a typed output, which [`write_output`](Self::write_output) enforces.
    fn output_schema() -> Option<&'static LazySchema> {
        None
    }

    /// The input in a caller's message.
    ///
    /// # Errors
    ///
    /// If the message lacks the input, or that does not match the schema or the type.
    fn read_input(message: &Message) -> Result<Self::Input, PayloadError> {
        read_validated(&message.parts, Self::INPUT, Self::input_schema())
    }

    /// The parts of the artifact or reply that carries `output`.
    ///
    /// # Errors
    ///
    /// If the output has no JSON form, or violates the schema.
    fn write_output(output: &Self::Output) -> Result<Vec<Part>, PayloadError> {
        write_validated(output, Self::OUTPUT, Self::output_schema())
    }
}

impl<S: Skill<Input: ToParts, Output: FromParts>> Call for S {
    const SKILL_ID: &'static str = S::ID;
    const REQUEST: Format = S::INPUT;
    const RESPONSE: Format = S::OUTPUT;
    type Request = S::Input;
    type Response = S::Output;

    fn request_schema() -> Option<&'static LazySchema> {
        S::input_schema()
    }
}

/// Skills under one card. A lone [`Skill`] is an agent too.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an agent",
    note = "put `#[derive(Agent)]` on a struct of skills, or `#[derive(Skill)]` on a lone skill"
)]
pub trait Agent {
    /// The types of the skills, in the order of the card.
    type Skills: SkillSet;
    /// The position of the skill for messages that pick none: the only one, or the one so marked.
    const DEFAULT_SKILL: Option<usize>;

    /// The skills themselves.
    fn skills(&self) -> <Self::Skills as SkillSet>::Refs<'_>;

    /// What the card says of the agent itself, such as its name, description and version.
    fn about() -> AgentCard;

    /// Starts the agent's card, which still needs an interface.
    fn card() -> CardBuilder {
        CardBuilder::new::<Self::Skills>(Self::about())
    }
}

#[diagnostic::do_not_recommend]
impl<S: Skill> Agent for S {
    type Skills = (S,);
    const DEFAULT_SKILL: Option<usize> = Some(0);

    fn skills(&self) -> (&S,) {
        (self,)
    }

    fn about() -> AgentCard {
        let AgentSkill { name, description, .. } = S::descriptor();
        AgentCard { name, description, version: S::VERSION.into(), ..AgentCard::default() }
    }
}

/// A tree of skills: `()`, `(Skill,)`, or a pair of trees.
///
/// A server dispatches by implementing a trait of its own for the same three forms.
pub trait SkillSet {
    /// The number of skills.
    const LEN: usize;
    /// The same tree, of references.
    type Refs<'a>: Copy
    where
        Self: 'a;

    /// Shows each skill's type to `visitor`, from left to right.
    fn visit(visitor: &mut impl SkillVisitor);
}

/// Something to do for the type of each skill in a [`SkillSet`].
pub trait SkillVisitor {
    /// Does it for `S`.
    fn skill<S: Skill>(&mut self);
}

impl SkillSet for () {
    const LEN: usize = 0;
    type Refs<'a> = ();

    fn visit(_: &mut impl SkillVisitor) {}
}

impl<S: Skill> SkillSet for (S,) {
    const LEN: usize = 1;
    type Refs<'a>
        = (&'a S,)
    where
        S: 'a;

    fn visit(visitor: &mut impl SkillVisitor) {
        visitor.skill::<S>();
    }
}

impl<L: SkillSet, R: SkillSet> SkillSet for (L, R) {
    const LEN: usize = L::LEN + R::LEN;
    type Refs<'a>
        = (L::Refs<'a>, R::Refs<'a>)
    where
        Self: 'a;

    fn visit(visitor: &mut impl SkillVisitor) {
        L::visit(visitor);
        R::visit(visitor);
    }
}

/// Any value. No card shows it, since only typed payloads have their schemas published.
#[cfg(feature = "schemars")]
impl schemars::JsonSchema for super::Parts {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Parts".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        true.into()
    }
}
