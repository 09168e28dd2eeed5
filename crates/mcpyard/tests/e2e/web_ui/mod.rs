//! The web UI over plain HTTP. What needs a browser is in `real_browser`.

mod access;
mod approvals;
mod debugging;
mod editing;
mod gallery;
mod pages;
mod states;

use yard_testkit::Yard;
use yard_testkit::browser::between;
use yard_testkit::http::{Request, Response};

/// A browser that has signed in, without the script.
struct Visitor {
    origin: String,
    cookie: String,
    csrf_token: String,
}

fn link(yard: &Yard) -> String {
    yard.ok(&["ui", "--no-browser"]).trim().into()
}

impl Visitor {
    fn new(yard: &Yard) -> Visitor {
        Visitor::with_link(&link(yard))
    }

    fn with_link(link: &str) -> Visitor {
        let response = Request::get(link).send();
        let cookie = response.header("set-cookie").unwrap().split(';').next().unwrap().into();
        let origin = link.split_once("/sign-in").unwrap().0.into();
        Visitor { origin, cookie, csrf_token: between(&response.text(), "data-csrf-token=\"", "\"").into() }
    }

    fn get(&self, path: &str) -> Response {
        Request::get(&format!("{}{path}", self.origin)).header("cookie", &self.cookie).send()
    }

    #[track_caller]
    fn page(&self, path: &str) -> String {
        let response = self.get(path);
        assert_eq!(response.status, 200, "{path}");
        response.text()
    }

    fn form(&self, path: &str, fields: &[(&str, &str)]) -> Request {
        Request::new("POST", &format!("{}{path}", self.origin))
            .header("content-type", "application/x-www-form-urlencoded")
            .header("cookie", &self.cookie)
            .header("x-csrf-token", &self.csrf_token)
            .body(url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish())
    }

    #[track_caller]
    fn post(&self, path: &str, fields: &[(&str, &str)]) -> String {
        let response = self.form(path, fields).send();
        let (status, text) = (response.status, response.text());
        assert!(status < 300, "{status}: {text}");
        text
    }

    #[track_caller]
    fn refusal(&self, path: &str, fields: &[(&str, &str)]) -> String {
        let response = self.form(path, fields).send();
        assert!(response.status >= 400, "{path} took {fields:?}");
        response.text()
    }
}
