use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use yard_api::{ActivityQuery, Outcome};
use yard_journal::{Bucket, Call, Journal, Retention};

fn call<'a>(server: &'a str, tool: &'a str) -> Call<'a> {
    Call {
        user: None,
        client: "laptop",
        server: Some(server),
        tool,
        called_as: tool,
        outcome: Outcome::Ok,
        cause: None,
        ended_at: Timestamp::now(),
        duration: Duration::from_millis(3),
    }
}

fn all() -> ActivityQuery {
    ActivityQuery::default()
}

async fn names(journal: &Journal, query: ActivityQuery) -> Vec<String> {
    journal.activity(query).await.unwrap().events.into_iter().map(|event| event.name).collect()
}

#[tokio::test]
async fn calls_actions_and_charts_survive_a_restart_and_the_removal_of_their_server() {
    let folder = tempfile::tempdir().unwrap();
    let journal = Journal::open(folder.path());
    journal.record_call(Call { called_as: "a-Über", ..call("a", "read") });
    journal.flush().await;
    journal.record_call(Call { outcome: Outcome::ToolError, ..call("a", "write") });
    journal.record_action("cli", "restart", Some("b"), Some("It Broke"));
    journal.forget("a");
    journal.flush().await;
    assert_eq!(fs::metadata(folder.path().join("activity.db")).unwrap().permissions().mode() & 0o777, 0o600);

    let reopened = Journal::open(folder.path());
    assert_eq!(
        names(&reopened, ActivityQuery { server: Some("a".into()), ..all() }).await,
        ["write", "read"]
    );
    assert_eq!(names(&reopened, ActivityQuery { client: Some("cli".into()), ..all() }).await, ["restart"]);
    assert_eq!(names(&reopened, ActivityQuery { outcome: Some(Outcome::Ok), ..all() }).await, ["read"]);
    assert_eq!(names(&reopened, ActivityQuery { text: Some("broke".into()), ..all() }).await, ["restart"]);
    assert_eq!(names(&reopened, ActivityQuery { text: Some("A-üBER".into()), ..all() }).await, ["read"]);
    let day = Bucket::sum(reopened.history(Some("a")).await.unwrap().of("a"));
    assert_eq!((day.calls, day.errors, day.total_micros), (2, 1, 6000));
}

#[tokio::test]
async fn paging_through_a_filter_gives_each_of_its_events_once_and_in_order() {
    let folder = tempfile::tempdir().unwrap();
    let (journal, mut expected) = (Journal::open(folder.path()), Vec::new());
    for number in 0..3000 {
        // Some tools are called throughout, and others only for a while.
        let tool = format!("t{}", if number % 2 == 0 { number % 7 } else { 10 + number / 100 });
        let server = if number % 3 == 0 { "a" } else { "b" };
        journal.record_call(call(server, &tool));
        expected.extend((server == "a").then_some((number + 1, tool)));
        if number % 1000 == 0 {
            journal.flush().await;
        }
    }
    let (mut found, mut before) = (Vec::new(), None);
    loop {
        let query = ActivityQuery { server: Some("a".into()), before, limit: 70, ..all() };
        let page = journal.activity(query).await.unwrap();
        before = page.events.last().map(|event| event.id);
        found.extend(page.events.into_iter().map(|event| (event.id, event.name)));
        if !page.has_more {
            break;
        }
    }
    found.reverse();
    assert_eq!(found, expected);
}

#[tokio::test]
async fn the_oldest_events_go_for_their_age_and_for_room() {
    let folder = tempfile::tempdir().unwrap();
    let journal = Journal::open(folder.path());
    let days_ago = |days: i64| Timestamp::now() - SignedDuration::from_hours(24 * days);
    journal.record_call(Call { ended_at: days_ago(31), ..call("gone", "old") });
    journal.record_call(Call { ended_at: days_ago(29), ..call("a", "kept") });
    journal.set_retention(Retention { max_age: Duration::from_hours(30 * 24), max_bytes: 200_000 });
    assert_eq!(names(&journal, all()).await, ["kept"]);
    assert_eq!(journal.filter_choices().await.unwrap().servers, ["a"]);

    (0..8000).for_each(|_| journal.record_call(call("a", "echo")));
    journal.record_call(call("a", "last"));
    let found = names(&journal, ActivityQuery { limit: 8002, ..all() }).await;
    assert_eq!((&*found[0], &*found[found.len() - 1]), ("last", "echo"));
    let bytes = fs::metadata(folder.path().join("activity.db")).unwrap().len();
    assert!((150_000..=200_000).contains(&bytes), "{bytes}");
    assert_eq!(Bucket::sum(&journal.history(None).await.unwrap().total).calls, 8001);
}

#[tokio::test]
async fn what_could_not_be_saved_is_saved_later_and_a_gap_is_recorded() {
    let folder = tempfile::tempdir().unwrap();
    let data_dir = folder.path().join("data");
    let journal = Journal::open(&data_dir);
    journal.record_call(call("a", "first"));
    assert!(journal.activity(all()).await.unwrap_err().0.contains("activity.db"));
    (0..20_002).for_each(|number| journal.record_call(call("b", &number.to_string())));
    fs::create_dir(&data_dir).unwrap();
    assert_eq!(names(&journal, ActivityQuery { server: Some("a".into()), ..all() }).await, ["first"]);
    let gap = journal.activity(all()).await.unwrap().events.remove(0).error.unwrap();
    assert!(gap.starts_with("3 events went unrecorded"), "{gap}");
}

#[tokio::test]
async fn a_damaged_file_is_set_aside() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("activity.db"), [b'x'; 5000]).unwrap();
    let journal = Journal::open(folder.path());
    journal.record_call(call("a", "read"));
    assert_eq!(names(&journal, all()).await, ["read"]);
    assert_eq!(fs::read(folder.path().join("activity.damaged.db")).unwrap(), [b'x'; 5000]);
}

#[tokio::test]
async fn the_file_of_earlier_releases_is_carried_over_once() {
    let folder = tempfile::tempdir().unwrap();
    let (old_file, now) = (folder.path().join("activity.jsonl"), Timestamp::now());
    let (earlier, start) = (now - SignedDuration::from_secs(5), now.as_second() / 900 * 900);
    let start = Timestamp::from_second(start).unwrap();
    let bucket = |calls| {
        format!(
            r#"{{"bucket":["a",{{"start":"{start}","calls":{calls},"errors":1,"totalMicros":9,"slowestMicros":5}}]}}"#
        )
    };
    let lines = [
        r#"{"format":1}"#.into(),
        format!(
            r#"{{"event":{{"at":"{now}","kind":"call","client":"CLI","server":"a","name":"read","outcome":"tool_error","micros":5}}}}"#
        ),
        format!(
            r#"{{"event":{{"at":"{earlier}","kind":"action","client":"CLI","server":null,"name":"reload","outcome":"failed","micros":null,"error":"bad"}}}}"#
        ),
        bucket(6000),
        bucket(7000),
        r#"{"event":{"at"#.into(),
    ];
    let journal = Journal::open(folder.path());
    // The second time stands for a crash just before the file was deleted.
    for _ in 0..2 {
        fs::write(&old_file, lines.join("\n")).unwrap();
        let events = journal.activity(all()).await.unwrap().events;
        let seen = events.iter().map(|it| (&*it.name, it.outcome, it.micros, it.error.as_deref()));
        let expected =
            [("read", Outcome::ToolError, Some(5), None), ("reload", Outcome::Failed, None, Some("bad"))];
        assert_eq!(seen.collect::<Vec<_>>(), expected);
        assert_eq!(Bucket::sum(&journal.history(None).await.unwrap().total).calls, 7000);
        assert!(!old_file.exists());
    }
}
