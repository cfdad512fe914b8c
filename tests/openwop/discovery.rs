use a2a_forge::openwop::Major;
use a2a_forge::openwop::server::{Drift, Host, InvalidHost};
use a2a_forge::openwop::types::{Capability, Discovery};
use a2a_forge::openwop::version::Version;
use serde_json::{Value, json};

use crate::fixtures::*;

fn block(major: Major, reviewed: &str) -> Value {
    let mut identity = identity();
    identity.supported_interfaces.push(from(interface("JSONRPC", "0.3")));
    value(
        plain_host(major, identity)
            .discovery("https://host.example/card", reviewed.parse().unwrap()),
    )
}

#[test]
fn only_v1_claims_the_legacy_profile_and_only_until_its_last_day() {
    assert_eq!(
        block(Major::V1, "2027-03-12T23:00:00Z")["profiles"],
        json!(["a2a-1.0", "a2a-0.3-legacy"])
    );
    assert_eq!(block(Major::V1, "2027-03-13T00:00:00Z")["profiles"], json!(["a2a-1.0"]));
    let v2 = block(Major::V2, TIME);
    assert_eq!(
        json!([v2["profiles"], v2["versions"], v2["minimumVersion"], v2["refreshedAt"]]),
        json!([["a2a-1.0"], ["1.0", "0.3"], "0.3", "2026-10-01"])
    );
    assert_eq!(Host::new(Major::V2, Default::default()).err(), Some(InvalidHost));
}

#[test]
fn each_fault_of_a_block_is_named() {
    use Drift::*;
    let legacy = || "a2a-0.3-legacy".to_owned();
    for (major, change, now, expected) in [
        (Major::V1, json!({"preferredVersion": "2.0"}), TIME, Unlisted("preferredVersion")),
        (Major::V1, json!({"protocolVersions": ["1.0"]}), TIME, ProfileWithoutVersion(legacy())),
        (Major::V1, json!({"agentCardUrl": null}), TIME, Missing("agentCardUrl")),
        (Major::V1, json!({}), "2027-03-13T00:00:00Z", LegacyExpired),
        (Major::V2, json!({"profiles": [legacy()]}), TIME, UnknownProfile(legacy())),
        (Major::V2, json!({"versions": ["1.0", "new"]}), TIME, Missing("versions")),
        (Major::V2, json!({"minimumVersion": "1.1"}), TIME, BelowMinimum),
        (Major::V2, json!({}), "2026-12-31T00:00:00Z", Stale),
    ] {
        let block: Discovery = from(with(block(major, TIME), change));
        assert_eq!(block.check(major, now.parse().unwrap()), [expected]);
    }
}

#[test]
fn each_drift_of_a_card_is_named() {
    use Drift::*;
    let card = |change| from(with(value(host().card()), change));
    let block: Discovery =
        from(with(block(Major::V2, TIME), json!({"streaming": true, "pushNotifications": true})));
    let [current, old, rest, next] =
        [("JSONRPC", "1.0"), ("JSONRPC", "0.3"), ("HTTP+JSON", "1.0"), ("GRPC", "2.0")]
            .map(|(it, at)| interface(it, at));
    for (interfaces, expected) in [
        (json!([current]), VersionOnlyInBlock(Version::V0_3)),
        (json!([current, old, next]), VersionOnlyInCard("2.0".into())),
        (json!([old, current]), PreferredNotFirst),
        (json!([rest, old]), NoJsonRpc),
    ] {
        assert_eq!(block.check_card(&card(json!({"supportedInterfaces": interfaces}))), [expected]);
    }
    let flags = [Capability::Streaming, Capability::PushNotifications, Capability::ExtendedCard];
    for (change, expected) in [
        (json!({"capabilities": {}}), flags.map(Flag).to_vec()),
        (
            json!({"skills": [{"id": "payroll"}, {"id": "x"}]}),
            vec![SkillNotRouted("x".into()), SkillMissing("reconcile".into())],
        ),
        (json!({"supportedInterfaces": [current, rest]}), vec![Interfaces]),
        (json!({"securitySchemes": {}}), vec![Security]),
    ] {
        assert_eq!(host().check_card(&card(change)), expected);
    }
}
