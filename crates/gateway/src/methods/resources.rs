//! `resources/read`.

use yard_upstream::Request;
use yard_wire::{Outcome, era};

use crate::context::RequestContext;
use crate::links::{qualify_uri, route_uri};
use crate::pipeline::{Operation, forward};

pub(crate) async fn read_resource(context: RequestContext, mut request: Request) -> Outcome {
    let (view, row) = route_uri(&context.session, &mut request.params, context.era).await?;
    let mut result = forward(&context, &view.rows[row], Operation::Read, &request).await??;
    if view.table.is_merged {
        era::edit_items(&mut result, "contents", &mut |content| {
            qualify_uri(&context.session, &view, row, content)
        });
    }
    Ok(result)
}
