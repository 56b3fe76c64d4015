//! How long to wait after a request has failed, and when to give up.

use std::time::Duration;

use crate::error::{Error, ErrorKind, Result};

/// The pauses double from the first to the longest.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// How long we try where there is no sign that waiting helps.
const BRIEFLY: Duration = Duration::from_secs(2);

/// How long we try otherwise. The windows of the hub's rate limits last five minutes.
const AT_LENGTH: Duration = Duration::from_secs(6 * 60);

/// The longest wait that a server may ask for.
const LONGEST_DEMAND: Duration = Duration::from_secs(10 * 60);

/// A delay is told of once it is noticeable, and then now and again.
const NOTICEABLE: Duration = Duration::from_secs(1);
const REMINDER: Duration = Duration::from_secs(60);

pub type Try<T> = std::result::Result<T, Fault>;

/// Why one try failed.
pub enum Fault {
    /// Another try would end alike.
    Lasting(Error),
    /// The host has never answered, or something else answers in its place.
    Doubtful(String),
    /// A host that is known to be there is busy or cut off. It may have asked for a wait.
    Passing { cause: String, demand: Option<Duration> },
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Lasting(error)
    }
}

#[derive(Debug)]
pub struct Wait {
    pub duration: Duration,
    /// What to tell the user first.
    pub notice: Option<String>,
}

/// Judges one run of failures. Its times count from the last progress.
#[derive(Default)]
pub struct Patience {
    is_brief: bool,
    passing_faults: u32,
    /// The doubtful faults in a row, and when the first of those tries began.
    doubts: u32,
    doubted_since: Duration,
    told_at: Option<Duration>,
}

impl Patience {
    /// For a request that the cache can answer too.
    pub fn brief() -> Self {
        Self { is_brief: true, ..Self::default() }
    }

    /// For the next run of failures.
    pub fn renewed(&self) -> Self {
        Self { is_brief: self.is_brief, ..Self::default() }
    }

    /// The wait before the next try, or the error to give up with.
    pub fn after(&mut self, fault: Fault, elapsed: Duration) -> Result<Wait> {
        match fault {
            Fault::Lasting(error) => Err(error),
            Fault::Doubtful(cause) => self.after_doubt(&cause, None, elapsed),
            Fault::Passing { cause, demand } if self.is_brief => self.after_doubt(&cause, demand, elapsed),
            Fault::Passing { cause, demand } => self.after_passing(&cause, demand, elapsed),
        }
    }

    fn after_doubt(&mut self, cause: &str, demand: Option<Duration>, elapsed: Duration) -> Result<Wait> {
        let duration = pause(self.doubts).max(demand.unwrap_or_default());
        if elapsed.saturating_sub(self.doubted_since).saturating_add(duration) > BRIEFLY {
            return Err(ErrorKind::HubUnavailable.because(cause));
        }
        self.doubts += 1;
        Ok(Wait { duration, notice: None })
    }

    fn after_passing(&mut self, cause: &str, demand: Option<Duration>, elapsed: Duration) -> Result<Wait> {
        let give_up = |words: String| Err(ErrorKind::HubUnavailable.because(format!("{cause}, {words}")));
        if let Some(demand) = demand.filter(|&demand| demand > LONGEST_DEMAND) {
            let (demand, limit) = (spoken(demand), spoken(LONGEST_DEMAND));
            return give_up(format!("and asks for a wait of {demand}, where fewbits waits {limit} at most"));
        }
        if elapsed >= AT_LENGTH {
            return give_up(format!("and that has not changed in {}", spoken(elapsed)));
        }

        let own_pause = pause(self.passing_faults);
        let demand = demand.filter(|&demand| demand > own_pause);
        let duration = demand.unwrap_or(own_pause);
        self.passing_faults += 1;
        self.doubts = 0;
        self.doubted_since = elapsed + duration;

        let is_news = match self.told_at {
            None => elapsed + duration >= NOTICEABLE,
            Some(told_at) => elapsed >= told_at + REMINDER || duration > LONGEST_PAUSE,
        };
        if !is_news {
            return Ok(Wait { duration, notice: None });
        }
        self.told_at = Some(elapsed);
        let notice = match demand {
            Some(demand) => format!("{cause}; waiting {}, as it asks", spoken(demand)),
            None => format!("{cause}; waiting, and trying again for up to {}", spoken(AT_LENGTH - elapsed)),
        };
        Ok(Wait { duration, notice: Some(notice) })
    }
}

fn pause(earlier_faults: u32) -> Duration {
    FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(earlier_faults)).min(LONGEST_PAUSE)
}

/// Rounded up.
fn spoken(duration: Duration) -> String {
    match duration.as_millis().div_ceil(1000) {
        seconds @ ..120 => format!("{seconds} s"),
        seconds => format!("{} minutes", seconds.div_ceil(60)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn busy(seconds: Option<u64>) -> Fault {
        Fault::Passing { cause: "busy".to_owned(), demand: seconds.map(Duration::from_secs) }
    }

    /// The waits in seconds, the notices and the error, if every try fails at once.
    fn story(mut patience: Patience, fault: impl Fn() -> Fault) -> (Vec<f64>, Vec<String>, String) {
        let (mut waits, mut notices) = (Vec::new(), Vec::new());
        loop {
            match patience.after(fault(), Duration::from_secs_f64(waits.iter().sum())) {
                Ok(Wait { duration, notice }) => {
                    waits.push(duration.as_secs_f64());
                    notices.extend(notice);
                }
                Err(error) => return (waits, notices, error.to_string()),
            }
        }
    }

    #[test]
    fn an_outage_is_borne_for_six_minutes_with_a_word_each_minute() {
        let (waits, notices, error) = story(Patience::default(), || busy(None));
        assert_eq!(waits[..8], [0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 10.0, 10.0]);
        assert!((360.0..370.0).contains(&waits.iter().sum::<f64>()));
        assert_eq!(notices[0], "busy; waiting, and trying again for up to 6 minutes");
        assert_eq!(notices.len(), 6);
        assert!(error.starts_with("busy, and that has not changed in"), "{error}");
    }

    #[test]
    fn a_demand_is_met_up_to_ten_minutes() {
        let (waits, notices, _) = story(Patience::default(), || busy(Some(600)));
        assert_eq!(waits, [600.0]);
        assert_eq!(notices, ["busy; waiting 10 minutes, as it asks"]);
        for seconds in [601, u64::MAX] {
            let (waits, _, error) = story(Patience::default(), || busy(Some(seconds)));
            assert!(waits.is_empty() && error.contains("asks for a wait of"), "{error}");
        }
    }

    #[test]
    fn a_demand_for_no_wait_makes_no_busy_loop() {
        assert_eq!(story(Patience::default(), || busy(Some(0))), story(Patience::default(), || busy(None)));
    }

    #[test]
    fn a_doubt_and_a_request_that_the_cache_can_answer_end_soon() {
        assert_eq!(story(Patience::default(), || Fault::Doubtful(String::new())).0, [0.25, 0.5, 1.0]);
        assert_eq!(story(Patience::brief(), || busy(None)).0, [0.25, 0.5, 1.0]);
        assert!(story(Patience::brief(), || busy(Some(300))).0.is_empty());
    }

    #[test]
    fn one_doubt_does_not_end_a_long_wait() {
        let mut patience = Patience::default();
        patience.after(busy(Some(100)), Duration::ZERO).unwrap();
        assert!(patience.after(Fault::Doubtful(String::new()), Duration::from_secs(100)).is_ok());
    }
}
