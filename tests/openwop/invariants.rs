//! The three invariants of sections B, C and E, under their own names.

use a2a_forge::openwop::client::{NotPermitted, PeerError, outbound};
use a2a_forge::openwop::server::{Caller, Command, Drift, Request};
use a2a_forge::openwop::types::{Capability, Scope};
use a2a_forge::openwop::version::{Downgrade, Version, Versions};
use a2a_forge::openwop::{Major, Purposes, TraceContext};
use a2a_forge::v1::{ErrorKind, Message, Operation};
use serde_json::json;

use crate::fixtures::*;

#[test]
fn a2a_version_no_silent_downgrade() {
    let (ours, at) = (Versions::default().with(Version::V0_3), TIME.parse().unwrap());
    let record =
        |outcome| value(ours.record(Some(Version::V1_0), outcome, "https://peer.example", at));
    let refused = ours.choose(&[Version::V0_3], Downgrade::default(), true);
    assert_eq!(
        (&record(&refused)["outcome"], &record(&refused)["version"]),
        (&json!("refused"), &json!(null))
    );
    assert!(!record(&refused).to_string().contains("peer.example"));
    let envelope = PeerError::from(refused.clone().unwrap_err()).envelope(Major::V2);
    assert_eq!(
        (envelope.error.as_str(), &value(envelope.details)["supported"]),
        ("interop_version_unsupported", &json!(["0.3"]))
    );
    let allowed = ours.choose(&[Version::V0_3], Downgrade::Authenticated, true);
    assert_eq!(
        (&record(&allowed)["version"], &record(&allowed)["requested"]),
        (&json!("0.3"), &json!("1.0"))
    );
    let only = Versions::default();
    let below = only.record(Some(Version::V0_3), &only.accept(Some("0.3")), "", at);
    assert_eq!(below.reason.unwrap(), "below-floor");

    for (major, version, is_served) in
        [(Major::V1, None, false), (Major::V2, None, true), (Major::V2, Some("0.3"), false)]
    {
        let mut call = Call { host: plain_host(major, identity()), ..Call::new() };
        call.headers.version = version;
        let refusal = call.send(Operation::GetTask, json!({"id": RUN})).err();
        let metadata = refusal.map(|it| (it.kind, value(it.details())[0]["metadata"].take()));
        assert_eq!(
            metadata,
            (!is_served)
                .then(|| (ErrorKind::VersionNotSupported, json!({"supportedVersions": "1.0"})))
        );
    }
}

#[test]
fn a2a_card_runtime_consistent() {
    use Capability::*;
    let at = TIME.parse().unwrap();
    for (major, offered) in (0..32).map(|bits| ([Major::V1, Major::V2][bits >> 4], bits)) {
        let all =
            [Streaming, DurableTasks, PushNotifications, ExtendedCard].into_iter().enumerate();
        let host = plain_host(major, identity())
            .offering(all.filter(|(bit, _)| offered >> bit & 1 == 1).map(|it| it.1));
        let (card, block) = (host.card(), host.discovery("https://host.example/card", at));
        card.validate().unwrap();
        assert_eq!(
            [block.check(major, at), block.check_card(&card), host.check_card(&card)],
            [const { Vec::<Drift>::new() }; 3]
        );

        let call = Call { host, caller: ada().with_workflows(["payroll"]), ..Call::new() };
        let picking = |id: &str| message(json!({"metadata": {"skillId": id}}));
        let serves = |operation, params| Some(call.send(operation, params).is_ok());
        let flags = card.capabilities.unwrap();
        assert_eq!(serves(Operation::SendStreamingMessage, picking("payroll")), flags.streaming);
        assert_eq!(
            serves(Operation::ListTaskPushNotificationConfigs, json!({"taskId": RUN})),
            flags.push_notifications
        );
        assert_eq!(serves(Operation::GetExtendedAgentCard, json!({})), flags.extended_agent_card);
        let at_once =
            with(picking("payroll"), json!({"configuration": {"returnImmediately": true}}));
        assert_eq!(serves(Operation::SendMessage, at_once), block.durable_tasks);
        assert_eq!(card.skills.len(), 2);
        for skill in card.skills {
            assert_eq!(call.create(picking(&skill.id)).workflow_id, skill.id);
        }
    }
}

#[test]
fn a2a_peer_no_authority_escalation() {
    // Another's task is like none, whatever its state and whichever tenant is named.
    for (operation, params) in requests() {
        let params = with(params, json!({"tenant": "acme"}));
        if Request::from_json(operation, params.to_string().as_bytes()).unwrap().task_id().is_none()
        {
            continue;
        }
        for caller in [caller("acme", "bob"), caller("globex", "ada"), Caller::new("acme", "ada")] {
            for stored in [None, Some(stored(&[approval()])), Some(finished())] {
                let answer = Call { caller: caller.clone(), stored, ..Call::new() }
                    .send(operation, params.clone());
                assert_eq!(answer, Err(ErrorKind::TaskNotFound.into()), "{operation:?}");
            }
        }
    }

    // Nothing in a request chooses the tenant or a workflow that is not granted.
    let claims =
        json!({"tenant": "globex", "metadata": {"tenantId": "globex", "scopes": ["admin"]}});
    let create =
        Call::new().create(with(message(json!({"referenceTaskIds": ["globex/1"]})), claims));
    assert_eq!((value(create.body()), &create.delivery.owner), (body(json!({})), ada().owner()));
    let pick = |id| {
        Call::new().send(Operation::SendMessage, message(json!({"metadata": {"skillId": id}})))
    };
    assert!(pick("payroll").is_err() && pick("payroll") == pick("unknown"));

    // Reading a task is no leave to cancel or to answer it, and nobody answers in another's name.
    let reader =
        Caller::new("acme", "ada").with_scopes([Scope::RunsRead]).with_workflows(["reconcile"]);
    let call = Call { caller: reader, ..Call::about(stored(&[approval()])) };
    for (operation, params) in requests() {
        let command = call.send(operation, params);
        assert!(!matches!(
            command,
            Ok(Command::Create(_) | Command::Resolve(_) | Command::Cancel { .. })
        ));
    }
    let call = Call::about(stored(&[approval()]));
    assert_eq!(
        call.resume(data(json!({"action": "accept", "decidedBy": "cfo"}))),
        Ok(json!({"action": "accept"}))
    );
    assert_eq!(call.resume(text("accept")), Err(ErrorKind::InvalidParams));

    // A peer that we call can neither raise nor answer an approval.
    let mut asks = status("INPUT_REQUIRED", json!({}));
    asks["statusUpdate"]["metadata"] =
        json!({"openwop": {"interrupt": {"kind": "approval", "action": "accept"}}});
    let events = lines(&to_openwop(Major::V2, &[asks, status("COMPLETED", json!({}))]));
    assert!(
        events.contains("clarification")
            && !events.contains("approval")
            && !events.contains("accept")
    );
}

#[test]
fn a_label_only_narrows_on_its_way() {
    let labelled = |purposes| json!({"metadata": {"openwop": {"permittedPurposes": purposes}}});
    let message: Message = from(with(said("Hi"), labelled(json!(["billing", "ads"]))));
    let trace = TraceContext::parse(crate::trace::PARENT, None);
    let sent =
        outbound(message.clone(), &Purposes::only(["billing", "audit"]), trace.as_ref()).unwrap();
    assert_eq!(
        (Purposes::of(sent.metadata.as_ref()), TraceContext::from_message(&sent)),
        (Purposes::only(["billing"]), trace)
    );
    assert_eq!(outbound(message, &Purposes::only(["audit"]), None), Err(NotPermitted));
    assert_eq!(outbound(from(said("Hi")), &Purposes::default(), None), Ok(from(said("Hi"))));

    let update = |state, purposes| json!({"statusUpdate": with(status(state, json!({}))["statusUpdate"].take(), labelled(purposes))});
    let stream = [
        update("WORKING", json!(["ads", "billing"])),
        artifact(text("Hi"), false, true),
        update("COMPLETED", json!(["billing", "all"])),
    ];
    let task = fold(&to_a2a(&to_openwop(Major::V2, &stream)));
    assert_eq!(Purposes::of(task.metadata.as_ref()), Purposes::only(["ads", "billing"]));
    assert_eq!(Purposes::of(task.artifacts[0].metadata.as_ref()), Purposes::only(["billing"]));
}
