use a2a_forge::openwop::version::{Downgrade, Version, Versions};

#[test]
fn a_server_serves_the_named_version_or_refuses() {
    let served = Versions::default();
    for header in ["1.0", " 1.0 ", "1.0.1"] {
        assert_eq!(served.accept(Some(header)), Ok(Version::V1_0));
    }
    for header in [None, Some("")] {
        assert_eq!(served.accept(header).unwrap_err().requested, Some(Version::V0_3));
        assert_eq!(served.clone().preferred_when_unnamed().accept(header), Ok(Version::V1_0));
    }
    for header in ["1", "1.", "+1.0", "1.0.x", "1.0.0.0", "v1.0", "1.1", "99999.0"] {
        assert_eq!(served.accept(Some(header)).unwrap_err().supported_versions(), "1.0");
    }
}

#[test]
fn a_client_goes_down_only_as_its_policy_says() {
    let ours = Versions::default().with(Version::V0_3);
    for (policy, allowed) in [
        (Downgrade::default(), [false, false]),
        (Downgrade::Anonymous, [true, false]),
        (Downgrade::Authenticated, [false, true]),
        (Downgrade::Always, [true, true]),
    ] {
        let goes_down = |with| ours.choose(&[Version::V0_3], policy, with).is_ok();
        assert_eq!([false, true].map(goes_down), allowed);
        assert_eq!(ours.choose(&[Version::V0_3, Version::V1_0], policy, true), Ok(Version::V1_0));
        assert!(!ours.choose(&[], policy, true).unwrap_err().is_downgrade);
    }
}
