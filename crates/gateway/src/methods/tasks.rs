//! `tasks/*`. Each request about a task goes to the process that owns it.

use tokio::time::timeout;
use yard_upstream::{Request, Subscription};
use yard_wire::{Json, Object, Outcome, RpcError, era};

use crate::context::{RequestContext, text_param};
use crate::links::qualify_links;
use crate::pipeline::relay;
use crate::session::{RELATED_TASK, Session};

/// Takes note of a server's report on a task, and puts it in the client's terms.
fn present_task(session: &Session, known_as: &str, mut report: Object) -> Object {
    let server = session.state.lock().tasks.get_mut(known_as).map(|task| {
        task.update(&report);
        task.lease.server().clone()
    });
    if let Some(view) = session.last_view()
        && let Some(row) = server.and_then(|server| view.row_of(&server))
    {
        qualify_links(session, &view, row, &mut report);
        if let Some(mut result) = report.object("result") {
            qualify_links(session, &view, row, &mut result);
            report.set("result", result);
        }
    }
    if let Some(meta) = report.object(era::META).filter(|meta| meta.get(RELATED_TASK).is_some()) {
        report.set(era::META, meta.with(RELATED_TASK, Object::new().with("taskId", known_as)));
    }
    if report.get("taskId").is_some() { report.with("taskId", known_as) } else { report }
}

pub(crate) async fn follow_task(
    session: &Session,
    known_as: &str,
    mut watch: Subscription,
    notify: impl Fn(Object),
) {
    while let Some(report) = watch.next().await {
        notify(present_task(session, known_as, report));
    }
}

pub(crate) async fn watch_task(context: &RequestContext, known_as: &str) -> Option<Subscription> {
    let ((id, lease), profile) = (context.session.find_task(known_as)?, context.reply.profile());
    timeout(lease.settings().start_timeout, lease.connection().follow_task(&id, &profile)).await.ok()?
}

pub(crate) async fn request_about_task(context: RequestContext, request: Request) -> Outcome {
    if context.era.has_tasks_as_extension() {
        context.reply.profile().check_takes_tasks()?;
    }
    ask_about_task(&context, text_param(&request.params, "taskId")?, request).await
}

async fn ask_about_task(context: &RequestContext, known_as: String, mut request: Request) -> Outcome {
    let (id, lease) = context.session.find_task(&known_as).ok_or_else(|| {
        RpcError::invalid_params("Unknown task. It has expired, or its server was restarted.")
    })?;
    request.params.set("taskId", &*id);
    let report = present_task(&context.session, &known_as, relay(context, &lease, &request, &[]).await??);
    if request.method == "tasks/result"
        && let Some(task) = context.session.state.lock().tasks.get_mut(&known_as)
    {
        task.update(&Object::new().with("status", "completed"));
    }
    Ok(report)
}

/// A shared process would list other clients' tasks too, so each is asked for by its id.
pub(crate) async fn list_tasks(context: RequestContext) -> Outcome {
    let ids: Vec<String> = context.session.state.lock().tasks.keys().cloned().collect();
    let states =
        ids.into_iter().map(|id| ask_about_task(&context, id, Request::new("tasks/get", Object::new())));
    let states: Vec<Json> =
        futures_util::future::join_all(states).await.into_iter().flatten().map(Json::from).collect();
    Ok(Object::new().with("tasks", Json::array(&states)))
}
