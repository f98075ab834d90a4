//! The token, the limits, calls that wait, and the stop.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};

use snowflake_tests::{Service, StoreKind, assert_distinct, eventually};

use super::{await_status, cluster, manage, member, next_id, static_service};

fn send(service: &Service, request: &str) -> TcpStream {
    let mut stream = TcpStream::connect(service.endpoint).unwrap();
    stream.write_all(request.as_bytes()).unwrap();
    stream
}

fn status(stream: &mut TcpStream) -> String {
    let mut start = [0; 12];
    stream.read_exact(&mut start).unwrap();
    String::from_utf8_lossy(&start[9..]).into()
}

#[test]
fn a_token_guards_all_but_the_probes_and_never_shows() {
    let service = static_service(&["--token-file", "token"]);
    service.write("token", "\u{feff}hunter2 \r\nsecond line");
    let service = service.ready();
    let get =
        |path, token| service.client().send("GET", path, &[("authorization", token)]).unwrap();
    for path in ["/v1/id", "/api/snowflake/get/x", "/metrics", "/nowhere"] {
        for token in ["", "Bearer hunter", "Bearer hunter22", "Basic hunter2", "hunter2"] {
            let answer = get(path, token);
            answer.expect(401, &["Bearer"]);
            assert!(
                answer.header("www-authenticate") == "Bearer" && !answer.body.contains("hunter")
            );
        }
    }
    assert_eq!(["Bearer hunter2", "bearer  hunter2"].map(|it| get("/v1/id", it).status), [200; 2]);
    assert_eq!(["/healthz", "/readyz"].map(|path| service.get(path).status), [200; 2]);
    assert!(!service.log().contains("hunter"));
}

#[test]
fn a_long_head_and_one_connection_too_many_are_refused() {
    let service = static_service(&[]).ready();
    let head =
        |bytes| format!("GET /healthz HTTP/1.1\r\nhost: x\r\nx: {}\r\n\r\n", "x".repeat(bytes));
    let statuses = [16_000, 17_000].map(|bytes| status(&mut send(&service, &head(bytes))));
    assert_eq!(statuses, ["200", "431"]);

    let mut held = Vec::new();
    while held.len() < 900 {
        // The two connections above may not have been seen to close yet.
        let mut stream = send(&service, &head(1));
        held.extend((status(&mut stream) == "200").then_some(stream));
    }
    assert_eq!(status(&mut send(&service, "")), "503");
    drop(held);
    eventually("a free connection", || {
        service.client().send("GET", "/v1/id", &[]).ok()?.body.find("\"id\"")
    });
}

#[test]
fn waiting_calls_hold_up_no_other_route_and_are_limited() {
    let service = static_service(&["--max-clock-wait", "10min"]).ready();
    next_id(&service);
    service.set_clock(-300.0);
    let request = "GET /v1/id HTTP/1.1\r\nhost: x\r\n\r\n";
    let mut waiting: Vec<_> = (0..251).map(|_| send(&service, request)).collect();
    let has_refused = r#"snowflake_id_http_responses_total{status="503"} 1"#;
    eventually("one refusal", || service.get("/metrics").body.find(has_refused));
    service.get("/v1/ids?count=1").expect(503, &["250"]);
    for path in ["/v1/opaque", "/v1/decode/1", "/healthz"] {
        assert_eq!(service.get(path).status, 200);
    }
    service.set_clock(0.0);
    assert_eq!(waiting.iter_mut().map(status).filter(|status| status == "200").count(), 250);
    await_status(&service, "/v1/id", 200);
}

#[test]
fn a_segment_with_values_is_served_while_others_fill_the_waiting_places() {
    let coordinator = cluster(StoreKind::Redis, "default");
    manage(&coordinator, &["segment", "create", "tickets", "--step", "1"]);
    let service = member(&coordinator, &[]).ready();
    service.get("/v1/segments/orders").ids();
    coordinator.pause();
    let request = "GET /v1/segments/tickets HTTP/1.1\r\nhost: x\r\n\r\n";
    let _waiting: Vec<_> = (0..251).map(|_| send(&service, request)).collect();
    eventually("a refusal", || service.get("/metrics").body.find(r#"{status="503"}"#));
    assert_eq!(service.get("/v1/segments/orders?count=2").ids(), [2, 3]);
}

#[test]
fn a_client_that_has_closed_its_side_gets_its_answer() {
    let service = static_service(&[]).ready();
    for _ in 0..20 {
        let mut stream = send(&service, "GET /v1/ids?count=9999 HTTP/1.0\r\n\r\n");
        stream.shutdown(Shutdown::Write).unwrap();
        assert_eq!(status(&mut stream), "200");
    }
}

#[test]
fn a_stop_answers_the_requests_under_way() {
    let mut service = static_service(&["--max-clock-wait", "10min"]).ready();
    next_id(&service);
    service.set_clock(-300.0);
    // The first answer shows that the service has read both requests.
    let both = "GET /healthz HTTP/1.1\r\nhost: x\r\n\r\nGET /v1/id HTTP/1.1\r\nhost: x\r\n\r\n";
    let mut stream = send(&service, both);
    assert_eq!(status(&mut stream), "200");
    service.terminate();
    eventually("the listener to close", || TcpStream::connect(service.endpoint).err());
    service.set_clock(0.0);
    let mut rest = String::new();
    stream.read_to_string(&mut rest).unwrap();
    assert!(rest.contains(r#"{"id":""#), "{rest}");
    service.wait();
}

#[test]
fn clients_that_read_nothing_are_closed_and_the_probe_answers_throughout() {
    let service = static_service(&[]).with_real_clock().ready();
    let requests = "GET /openapi.json HTTP/1.1\r\nhost: x\r\n\r\n".repeat(200);
    let mut deaf: Vec<_> = (0..900).map(|_| send(&service, &requests)).collect();
    service.get("/v1/id").expect(503, &["too many connections"]);
    let _idle: Vec<_> = (0..60).map(|_| send(&service, "")).collect();
    eventually("every one to be closed", || {
        assert_eq!(["/healthz", "/readyz"].map(|path| service.get(path).status), [200; 2]);
        assert!(service.private_memory_kb() < 150_000, "{} kB", service.private_memory_kb());
        deaf.retain(|stream| stream.take_error().unwrap().is_none());
        deaf.is_empty().then_some(())
    });
    next_id(&service);
}

#[test]
fn big_batches_wait_without_a_thread_each() {
    let service = static_service(&[]).with_real_clock().ready();
    next_id(&service);
    let idle_threads = service.threads();
    service.limit_address_space(1_000_000 * 1024 + idle_threads as u64 * (2 << 20));
    let ids: Vec<_> = std::thread::scope(|scope| {
        let take = || [(); 2].map(|()| service.get("/v1/ids?count=10000").ids()).concat();
        let clients: Vec<_> = (0..100).map(|_| scope.spawn(take)).collect();
        clients.into_iter().flat_map(|client| client.join().unwrap()).collect()
    });
    assert_eq!(ids.len(), 2_000_000);
    assert_distinct(&ids);
    // A thread that has ended its call stays for ten seconds, so none has been missed.
    assert!(service.threads() < idle_threads + 10, "{} threads", service.threads());
}
