//! The forms of an answer. None may be cached, since a cache would hand out an ID twice.

use hyper::StatusCode;
use hyper::header::{CACHE_CONTROL, CONTENT_TYPE, HeaderName, HeaderValue, RETRY_AFTER};
use snowflake_generator::Code;

use super::body::Body;
use crate::problem::Problem;

pub type Response = hyper::Response<Body>;

pub const JSON: &str = "application/json";
pub const TEXT: &str = "text/plain; charset=utf-8";

pub fn ok(content_type: &'static str, text: String) -> Response {
    with_body(content_type, Body::text(text))
}

fn with_body(content_type: &'static str, body: Body) -> Response {
    let response = Response::new(body);
    with_header(with_header(response, CONTENT_TYPE, content_type), CACHE_CONTROL, "no-store")
}

pub fn with_header(mut response: Response, name: HeaderName, value: &'static str) -> Response {
    response.headers_mut().insert(name, HeaderValue::from_static(value));
    response
}

/// `{"id":"…"}`, for a text that needs no escape.
pub fn id(id: &str) -> Response {
    ok(JSON, ["{\"id\":\"", id, "\"}"].concat())
}

/// `{"ids":["…"]}`, for at least one ID.
pub fn ids(ids: Vec<i64>) -> Response {
    with_body(JSON, Body::ids(ids))
}

/// The status for a problem of this kind. Whatever is not the request's fault makes a balancer try
/// another service.
pub fn status_of(problem: &Problem) -> StatusCode {
    match problem.0.code {
        Code::BadArgument | Code::BadText | Code::NumberOutOfRange => StatusCode::BAD_REQUEST,
        Code::NotFound => StatusCode::NOT_FOUND,
        _ => StatusCode::SERVICE_UNAVAILABLE,
    }
}

pub fn failure(status: StatusCode, problem: &Problem) -> Response {
    let mut response = ok(JSON, problem.to_json());
    *response.status_mut() = status;
    match status {
        StatusCode::SERVICE_UNAVAILABLE => with_header(response, RETRY_AFTER, "1"),
        _ => response,
    }
}
