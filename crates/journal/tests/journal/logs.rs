use yard_journal::{Journal, LogQuery};

#[tokio::test]
async fn logs_are_bounded_and_can_be_followed() {
    let folder = tempfile::tempdir().unwrap();
    let journal = Journal::open(folder.path());
    journal.log("quiet", "hello");
    (0..500).for_each(|_| journal.log("loud", &"é".repeat(10_000)));
    let lines = journal.logs(&LogQuery { servers: None, after: 0, limit: usize::MAX });
    assert_eq!(&*lines[0].text, "hello");
    assert!(lines.iter().map(|line| line.text.len()).sum::<usize>() < 200_000);

    let query = LogQuery { servers: Some(vec!["quiet".into()]), after: lines[0].number, limit: 10 };
    let (next, ()) = tokio::join!(journal.next_logs(&query), async { journal.log("quiet", "again") });
    assert_eq!(next.iter().map(|line| &*line.text).collect::<Vec<_>>(), ["again"]);
}

#[test]
fn secrets_are_masked_in_the_forms_that_servers_print() {
    let folder = tempfile::tempdir().unwrap();
    let journal = Journal::open(folder.path());
    for secret in
        ["Bearer abcdef12", "def12345", "pä\"ss word", "line-one\nline-two", "db://u:hunter22@h", "on"]
    {
        journal.add_secret(secret);
    }
    for (text, masked) in [
        ("token abcdef12, on", "token [secret], on"),
        ("abcdef12345!", "[secret]!"),
        (r#"{"p":"pä\"ss word"}"#, r#"{"p":"[secret]"}"#),
        ("?p=p%C3%A4%22ss%20word", "?p=[secret]"),
        ("line-two", "[secret]"),
        ("bad password hunter22", "bad password [secret]"),
    ] {
        assert_eq!(journal.mask(text), masked);
    }
}

#[tokio::test]
async fn a_users_secrets_are_masked_only_in_what_is_theirs_and_displace_no_others() {
    let folder = tempfile::tempdir().unwrap();
    let journal = Journal::open(folder.path());
    journal.add_secret("of-the-hub");
    journal.add_secret_of(Some("bob"), "of-bob");
    journal.add_secret_of(Some("ana"), &String::from_iter((0..21_000).map(|at| format!("filler-{at}\n"))));
    journal.add_secret_of(Some("ana"), "sign in");
    let masked =
        [None, Some("ana"), Some("bob")].map(|user| journal.mask_for(user, "of-the-hub, of-bob, sign in"));
    assert_eq!(
        masked,
        ["[secret], of-bob, sign in", "[secret], of-bob, [secret]", "[secret], [secret], sign in"]
    );
    journal.record_action_of(Some("ana"), "ana", "sign in", None, None);
    let query = yard_api::ActivityQuery { limit: 1, ..Default::default() };
    assert_eq!(journal.activity(query).await.unwrap().events[0].name, "sign in");
}
