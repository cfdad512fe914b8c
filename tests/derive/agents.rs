//! The tree of an agent's skills, as a server would use it.

use std::pin::pin;
use std::task::{Context, Poll, Waker};

use a2a_forge::skill::{Format, SkillSet};
use a2a_forge::{Agent, Skill};

use crate::invoices::*;

trait Handler: Skill + Sync {
    fn run(&self) -> impl Future<Output = String> + Send {
        async { Self::ID.to_owned() }
    }
}

impl Handler for ExplainVariance {}

trait Dispatch: SkillSet {
    fn run<'a>(skills: Self::Refs<'a>, at: usize) -> impl Future<Output = String> + Send + 'a
    where
        Self: 'a;
}

impl<S: Handler> Dispatch for (S,) {
    fn run<'a>(skills: Self::Refs<'a>, _: usize) -> impl Future<Output = String> + Send + 'a
    where
        Self: 'a,
    {
        skills.0.run()
    }
}

impl<L: Dispatch, R: Dispatch> Dispatch for (L, R) {
    fn run<'a>(skills: Self::Refs<'a>, at: usize) -> impl Future<Output = String> + Send + 'a
    where
        Self: 'a,
    {
        let left = (at < L::LEN).then(|| L::run(skills.0, at));
        let right = at.checked_sub(L::LEN).map(|at| R::run(skills.1, at));
        async {
            match left {
                Some(left) => left.await,
                None => right.unwrap().await,
            }
        }
    }
}

fn dispatch<A: Agent<Skills: Dispatch>>(agent: &A, at: usize) -> Poll<String> {
    pin!(A::Skills::run(agent.skills(), at)).poll(&mut Context::from_waker(Waker::noop()))
}

#[test]
fn the_default_skill_is_the_marked_or_only_one() {
    /// One skill.
    #[derive(Agent)]
    struct One(ReadScan);
    /// Two skills.
    #[derive(Agent)]
    struct Two(ReadScan, ExplainVariance);

    assert_eq!(InvoiceAgent::DEFAULT_SKILL, Some(1));
    assert_eq!((One::DEFAULT_SKILL, Two::DEFAULT_SKILL), (Some(0), None));
}

#[test]
fn skills_and_agents_may_be_generic() {
    /// Looks a key up.
    #[derive(Skill)]
    #[skill(tags = ["a"], input = Vec<K>, output = [u8; N])]
    struct Lookup<'a, K, const N: usize>(&'a [K])
    where
        K: Ord;
    impl<K: Ord + Sync, const N: usize> Handler for Lookup<'_, K, N> where Self: Skill {}

    /// Has any skill beside its own.
    #[derive(Agent)]
    #[agent(name = "Generic", version = "7")]
    struct Host<'a, S, T = ()>(Lookup<'a, u8, 2>, S, #[agent(skip)] T);

    let lookup = Lookup(&[1]);
    assert_eq!(lookup.0, [1]);
    let host = Host(lookup, ExplainVariance, ());
    assert_eq!(dispatch(&host, 0), Poll::Ready("lookup".into()));
    assert_eq!(dispatch(&host, 1), Poll::Ready("explain".into()));
    assert_eq!(Host::<ExplainVariance>::about().version, "7");
}

#[test]
fn text_is_known_by_its_type_and_not_its_spelling() {
    type Prose = String;
    /// Quotes.
    #[derive(Skill)]
    #[skill(tags = ["a"], input = Prose, output = Prose, output_media_type = "a/b+json")]
    struct Quote;

    assert_eq!((Quote::INPUT, Quote::OUTPUT), (Format::Text, Format::Typed("a/b+json")));
}

macro_rules! large_agent {
    ($($skill:ident)*) => {
        $(
            /// One of many.
            #[derive(Default, Skill)]
            #[skill(tags = ["a"], input = u8)]
            struct $skill;
            impl Handler for $skill {}
        )*
        /// Has many skills.
        #[derive(Agent, Default)]
        struct Large($($skill),*);
    };
}

large_agent! {
    S0 S1 S2 S3 S4 S5 S6 S7 S8 S9 S10 S11 S12 S13 S14 S15 S16 S17 S18 S19 S20 S21 S22 S23 S24 S25
    S26 S27 S28 S29 S30 S31 S32 S33 S34 S35 S36 S37 S38 S39 S40 S41 S42 S43 S44 S45 S46 S47 S48 S49
    S50 S51 S52 S53 S54 S55 S56 S57 S58 S59 S60 S61 S62 S63 S64 S65 S66 S67 S68 S69 S70 S71 S72 S73
    S74 S75 S76 S77 S78 S79 S80 S81 S82 S83 S84 S85 S86 S87 S88 S89 S90 S91 S92 S93 S94 S95 S96 S97
    S98 S99 S100 S101 S102 S103 S104 S105 S106 S107 S108 S109 S110 S111 S112 S113 S114 S115 S116
    S117 S118 S119 S120 S121 S122 S123 S124 S125 S126 S127 S128 S129 S130 S131 S132 S133 S134 S135
    S136 S137 S138 S139 S140 S141 S142 S143 S144 S145 S146 S147 S148 S149 S150 S151 S152 S153 S154
    S155 S156 S157 S158 S159 S160 S161 S162 S163 S164 S165 S166 S167 S168 S169 S170 S171 S172 S173
    S174 S175 S176 S177 S178 S179 S180 S181 S182 S183 S184 S185 S186 S187 S188 S189 S190 S191 S192
    S193 S194 S195 S196 S197 S198 S199
}

#[test]
fn an_agent_may_have_200_skills() {
    let card = Large::card().interface("GRPC", "example.com:443").build().unwrap();
    assert_eq!(card.skills.len(), 200);
    for (at, skill) in card.skills.iter().enumerate() {
        assert_eq!(*skill.id, format!("s{at}"));
        assert_eq!(dispatch(&Large::default(), at), Poll::Ready(skill.id.to_string()));
    }
}

#[test]
fn thousands_of_skills_are_told_apart_within_the_compilers_budget() {
    use a2a_forge::skill::__private::{Clash, first_clash};

    /// Doubles the ids for each `*`, and ends with a repeat in another case.
    macro_rules! keys {
        ([$($id:expr),*] * $($more:tt)*) => {
            keys!([$(concat!($id, "a"), concat!($id, "b")),*] $($more)*)
        };
        ([$($id:expr),*]) => {
            [
                $([Some($id), Some(concat!("application/vnd.", $id, ".input.v1+json"))],)*
                [Some("SKILL-aaaaaaaaaaab"), None],
            ]
        };
    }
    let clash = const { first_clash(keys!(["skill-"] * * * * * * * * * * * *)) };
    assert!(matches!(clash, Clash::Id(4096)));
}
