//! The guard only judges text and the addresses that it is given: nothing here opens a socket.

use a2a_forge::openwop::server::{Egress, EgressError};

fn judge(url: &str) -> Option<EgressError> {
    Egress::default().destination(url).err()
}

#[test]
fn only_public_hosts_over_https_pass() {
    for host in [
        "hooks.example.com",
        "Example.COM.:8443",
        "8.8.8.8",
        "172.32.0.1",
        "[2606:4700::1]:443",
        "[::ffff:8.8.8.8]",
        "[64:ff9b::808:808]",
    ] {
        assert_eq!(judge(&format!("https://{host}/a?b#c")), None, "{host}");
    }
    for host in [
        "localhost",
        "a.localhost.",
        "metadata",
        "metadata.google.internal",
        "127.0.0.1",
        "10.1.2.3",
        "172.31.0.1",
        "192.168.0.1",
        "169.254.169.254",
        "0.0.0.0",
        "100.64.0.1",
        "255.255.255.255",
        "[::1]",
        "[::]",
        "[fe80::1]",
        "[fd00::1]",
        "[ff02::1]",
        "[::ffff:7f00:1]",
        "[::10.0.0.1]",
        "[64:ff9b::a00:1]",
        "[2002:c0a8:1::]",
        "[2001:db8::1]",
    ] {
        assert_eq!(judge(&format!("https://{host}/")), Some(EgressError::NotPublic), "{host}");
    }
    for host in [
        "2130706433",
        "0x7f.1",
        "0177.0.0.1",
        "127.1",
        "a.example@10.0.0.1",
        "10.0.0.1\\.example.com",
        "%31.example",
        "",
        "a.example:x",
        "é.example",
    ] {
        assert_eq!(judge(&format!("https://{host}/")), Some(EgressError::Unclear), "{host}");
    }
    assert_eq!(judge("http://hooks.example.com/"), Some(EgressError::NotHttps));
}

#[test]
fn every_address_of_a_name_must_be_public() {
    let destination = Egress::default().destination("https://hooks.example.com/").unwrap();
    let [public, private] = ["8.8.8.8", "10.0.0.1"].map(|address| address.parse().unwrap());
    assert_eq!(destination.addresses([public]), Ok(vec![(public, 443).into()]));
    assert_eq!(destination.addresses([public, private]), Err(EgressError::NotPublic));
}

#[test]
fn an_exemption_is_for_one_origin() {
    let egress = Egress::default().allowing("http://127.0.0.1:9000").unwrap();
    let destination = egress.destination("http://127.0.0.1:9000/hook").unwrap();
    assert!(destination.addresses([destination.host().parse().unwrap()]).is_ok());
    assert!(egress.destination("http://127.0.0.1:9001/hook").is_err());
}
