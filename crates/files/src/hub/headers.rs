//! What the headers of an answer say.

use std::time::{Duration, SystemTime};

use ureq::http::HeaderMap;

/// Empty if there is no such header.
pub fn text<'a>(headers: &'a HeaderMap, name: &str) -> &'a str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

/// The address in a header of the form `Link: <address>; rel="next", ...`.
pub fn next_link(headers: &HeaderMap) -> Option<&str> {
    text(headers, "link")
        .split(',')
        .filter(|link| link.contains("rel=\"next\""))
        .find_map(|link| link.split(['<', '>']).nth(1))
}

/// The size of the whole file, if the answer tells it.
pub fn file_size(headers: &HeaderMap, is_part: bool) -> Option<u64> {
    let size = if is_part {
        text(headers, "content-range").split_once('/')?.1
    } else {
        text(headers, "content-length")
    };
    size.parse().ok()
}

/// How long the server asks us to wait.
pub fn demanded_wait(headers: &HeaderMap) -> Option<Duration> {
    let limits = headers.get_all("ratelimit").iter().filter_map(|value| value.to_str().ok());
    let resets = limits.flat_map(|limits| limits.split(',')).filter_map(reset_of);
    resets.chain(retry_after(headers)).max()
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let date = |name| httpdate::parse_http_date(text(headers, name)).ok();
    seconds(text(headers, "retry-after")).or_else(|| {
        // By the server's clock, since ours may be off.
        let now = date("date").unwrap_or_else(SystemTime::now);
        date("retry-after")?.duration_since(now).ok()
    })
}

/// Of a limit such as `"api";r=0;t=55`, which has `r` requests left for `t` seconds. The hub sends it with every
/// answer, so it only counts once it is used up.
fn reset_of(limit: &str) -> Option<Duration> {
    let parameter = |name: &str| {
        let mut parameters = limit.split(';').filter_map(|parameter| parameter.split_once('='));
        parameters.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim())
    };
    seconds(parameter("t")?).filter(|_| matches!(parameter("r"), None | Some("0")))
}

fn seconds(text: &str) -> Option<Duration> {
    let seconds = text.parse::<f64>().ok().filter(|seconds| *seconds >= 0.0)?;
    Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_wait_that_is_asked_for_counts() {
        let date = ("date", "Wed, 21 Oct 2015 07:28:00 GMT");
        let cases: [(&[_], _); 9] = [
            (&[], None),
            (&[("retry-after", "120")], Some(120)),
            (&[("retry-after", "-1")], None),
            (&[("retry-after", "99999999999999999999999")], Some(u64::MAX)),
            (&[("retry-after", "Wed, 21 Oct 2015 07:29:30 GMT"), date], Some(90)),
            (&[("retry-after", "Wed, 21 Oct 2015 07:29:30 GMT")], None),
            (&[("ratelimit", "\"api\";r=0;t=55"), ("retry-after", "3")], Some(55)),
            (&[("ratelimit", "\"api\";r=499;t=280")], None),
            (&[("ratelimit", "\"day\";r=9;t=8000, \"api\"; r=0; t=7")], Some(7)),
        ];
        for (lines, expected) in cases {
            let headers = lines.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
            let wait = demanded_wait(&headers.collect());
            assert_eq!(wait.map(|wait| wait.as_secs()), expected, "{lines:?}");
        }
    }
}
