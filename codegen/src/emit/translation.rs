//! The translation table as total functions, both ways.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::TokenStream;
use quote::quote;

use super::rust::{camel, ident, lookup, option, path};
use super::{docs, errors};
use crate::model::{EventRow, Model, State};

pub fn emit(model: &Model) -> TokenStream {
    let parts = [
        operations(model),
        states(model),
        implied_interrupts(model),
        events(model),
        error_codes(model),
    ];
    quote!(use crate::v1; #(#parts)*)
}

/// A value of one of the boundary schema's enums.
fn value(definition: &str, name: &str) -> TokenStream {
    let (definition, variant) = (ident(definition), camel(name));
    quote!(#definition::#variant)
}

fn values(definition: &str, names: &[String]) -> TokenStream {
    let values = names.iter().map(|name| value(definition, name));
    quote!(&[#(#values),*])
}

fn operations(model: &Model) -> TokenStream {
    let operations = || {
        model.proto.operations().iter().map(|operation| {
            let variant = camel(&operation.name);
            (quote!(v1::Operation::#variant), &operation.row)
        })
    };
    let mut callers = BTreeMap::<_, Vec<_>>::new();
    for (operation, row) in operations() {
        row.calls.iter().for_each(|call| callers.entry(call).or_default().push(operation.clone()));
    }
    let functions = [
        lookup(
            quote! {
                /// D.1: the operations of the host that may serve an A2A operation.
                pub const fn host_operations(operation: v1::Operation) -> &'static [HostOperation]
            },
            quote!(operation),
            operations().map(|(operation, row)| (operation, values("HostOperation", &row.calls))),
        ),
        lookup(
            quote! {
                /// D.1: the A2A operations that an operation of the host serves.
                pub const fn a2a_operations(operation: HostOperation) -> &'static [v1::Operation]
            },
            quote!(operation),
            callers
                .iter()
                .map(|(call, callers)| (value("HostOperation", call), quote!(&[#(#callers),*]))),
        ),
        lookup(
            quote! {
                /// D.1: what a host must offer to serve an operation.
                pub const fn needs(operation: v1::Operation) -> &'static [Capability]
            },
            quote!(operation),
            operations().map(|(operation, row)| (operation, values("Capability", &row.needs))),
        ),
    ];
    quote!(#(#functions)*)
}

fn states(model: &Model) -> TokenStream {
    let (ty, states) = (path(&model.states.name), &model.states.states);
    let state = |state: &State| {
        let variant = ident(&state.variant);
        quote!(#ty::#variant)
    };
    // A value that the schema lacks counts as the zero value, which comes first.
    let patterns = || {
        states.iter().enumerate().map(|(index, known)| {
            let (pattern, more) =
                (state(known), (index == 0).then(|| quote!(| #ty::Unrecognized(_))));
            (quote!(#pattern #more), &known.row)
        })
    };
    let mut shown: Vec<&State> = states.iter().filter(|state| !state.row.from.is_empty()).collect();
    shown.sort_by_key(|state| state.row.on_interrupt.is_none());
    let forward = shown.into_iter().map(|known| {
        let statuses = known.row.from.iter().map(|status| value("RunStatus", status));
        let kind = known.row.on_interrupt.as_ref().map(|kind| value("InterruptKind", kind));
        let kind = kind.map_or_else(|| quote!(_), |kind| quote!(Some(#kind)));
        (quote!((#(#statuses)|*, #kind)), state(known))
    });
    let backward = patterns().map(|(pattern, row)| {
        let (status, subkind, reason) = (
            value("RunStatus", &row.to),
            option(row.subkind.as_ref()),
            option(row.reason.as_ref()),
        );
        (pattern, quote!(RunState { status: #status, subkind: #subkind, reason: #reason }))
    });
    let stored = |name: &Option<String>| name.as_ref().map(|name| value("StoredState", name));
    let functions = [
        lookup(
            quote! {
                /// D.4: the state of the task that stands for a run, given what the run waits on.
                pub const fn task_state(status: RunStatus, interrupt: Option<InterruptKind>) -> #ty
            },
            quote!((status, interrupt)),
            forward,
        ),
        lookup(
            quote! {
                /// D.4: the state of the run that stands for a peer's task.
                pub const fn run_state(state: &#ty) -> RunState
            },
            quote!(state),
            backward,
        ),
        lookup(
            quote! {
                /// D.4: a state as the task record spells it. One that is never sent has no spelling.
                pub const fn stored_state(state: &#ty) -> Option<StoredState>
            },
            quote!(state),
            patterns().map(|(pattern, row)| (pattern, option(stored(&row.stored)))),
        ),
        lookup(
            quote! {
                /// D.4: the state that a task record holds.
                pub const fn restored_state(stored: StoredState) -> #ty
            },
            quote!(stored),
            states.iter().filter_map(|known| Some((stored(&known.row.stored)?, state(known)))),
        ),
        lookup(
            quote! {
                /// D.4: the status of a run that waits on this kind of interrupt.
                pub const fn waiting_status(kind: InterruptKind) -> RunStatus
            },
            quote!(kind),
            model
                .states
                .interrupts
                .iter()
                .map(|(kind, status)| (value("InterruptKind", kind), value("RunStatus", status))),
        ),
    ];
    quote!(#(#functions)*)
}

fn implied_interrupts(model: &Model) -> TokenStream {
    let mut seen = BTreeSet::new();
    let firsts = model.states.interrupts.iter().filter(|(_, status)| seen.insert(status));
    let arms = firsts.map(|(kind, status)| {
        (value("RunStatus", status), option(Some(value("InterruptKind", kind))))
    });
    lookup(
        quote! {
            /// D.4: the kind of interrupt to assume of a run, if its status is a wait.
            pub const fn implied_interrupt(status: RunStatus) -> Option<InterruptKind>
        },
        quote!(status),
        arms.chain([(quote!(_), quote!(None))]),
    )
}

fn events(model: &Model) -> TokenStream {
    let column = |signature, cell: fn(&EventRow) -> TokenStream| {
        let arms =
            model.events.types.iter().map(|(name, row)| (value("EventType", name), cell(row)));
        lookup(signature, quote!(event), arms)
    };
    let members = model.events.members.iter().map(|(name, _)| {
        let (doc, variant) = (docs::paragraphs([format!("The member `{name}`.")]), camel(name));
        quote!(#doc #variant)
    });
    let announcers = model.events.types.iter().filter(|(_, row)| !row.resolves);
    let mut seen = BTreeSet::new();
    let announcers = announcers.filter_map(|(name, row)| {
        let status = row.status.as_ref().filter(|status| seen.insert(*status))?;
        Some((value("RunStatus", status), option(Some(value("EventType", name)))))
    });
    let functions =
        [
            lookup(
                quote! {
                    /// D.5: the event that first announces a status, if one does.
                    pub const fn announcement(status: RunStatus) -> Option<EventType>
                },
                quote!(status),
                announcers.chain([(quote!(_), quote!(None))]),
            ),
            column(
                quote! {
                    /// D.5: what a run event can give in an A2A stream, in order.
                    pub const fn stream_members(event: EventType) -> &'static [StreamMember]
                },
                |row| values("StreamMember", &row.becomes),
            ),
            lookup(
                quote! {
                    /// D.5: the run events that a member of a peer's stream can give.
                    pub const fn event_types(member: StreamMember) -> &'static [EventType]
                },
                quote!(member),
                model.events.members.iter().map(|(name, events)| {
                    (value("StreamMember", name), values("EventType", events))
                }),
            ),
            column(
                quote! {
                    /// D.5: what a run event does to the status of its run.
                    pub const fn effect(event: EventType) -> Effect
                },
                |row| match row.status.as_ref().map(|status| value("RunStatus", status)) {
                    Some(status) if row.resolves => quote!(Effect::Resolve(#status)),
                    Some(status) => quote!(Effect::Status(#status)),
                    None if row.waits => {
                        let kind = option(row.kind.as_ref().map(|it| value("InterruptKind", it)));
                        quote!(Effect::Wait(#kind))
                    }
                    None => quote!(Effect::None),
                },
            ),
            column(
                quote! {
                    /// D.5: the only members of an event's payload that may cross.
                    pub const fn payload_members(event: EventType) -> &'static [&'static str]
                },
                |EventRow { crosses, .. }| quote!(&[#(#crosses),*]),
            ),
        ];
    quote! {
        /// A kind of event in an A2A stream that has a counterpart in a run.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum StreamMember { #(#members,)* }

        #(#functions)*
    }
}

fn error_codes(model: &Model) -> TokenStream {
    let errors = || {
        model.errors.iter().map(|(name, row)| {
            let variant = errors::variant(name);
            (quote!(v1::ErrorKind::#variant), row)
        })
    };
    let answers = errors().flat_map(|(kind, row)| {
        row.answers.iter().map(move |code| (value("ErrorCode", code), kind.clone()))
    });
    let details = errors().map(|(kind, row)| {
        let pairs = row.details.iter().map(|(key, value)| quote!((#key, #value)));
        (kind, quote!(&[#(#pairs),*]))
    });
    let functions = [
        lookup(
            quote! {
                /// D.7: the code that a peer's error gets at an OpenWOP boundary.
                pub const fn error_code(error: v1::ErrorKind) -> ErrorCode
            },
            quote!(error),
            errors().map(|(kind, row)| (kind, value("ErrorCode", &row.openwop))),
        ),
        lookup(
            quote! {
                /// D.7: the fixed members of that error's `details`.
                pub const fn error_details(error: v1::ErrorKind) -> &'static [(&'static str, &'static str)]
            },
            quote!(error),
            details,
        ),
        lookup(
            quote! {
                /// D.7: the error that a caller gets for the host's code.
                pub const fn error_kind(code: ErrorCode) -> v1::ErrorKind
            },
            quote!(code),
            answers,
        ),
    ];
    quote!(#(#functions)*)
}
