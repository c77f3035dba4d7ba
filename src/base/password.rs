//! Takes the password out of a database's address, also out of one that is mistyped or in the wrong place.

use std::path::Path;

/// The text as it may be shown. A valid URL stays valid, and text that is no address stays as it is.
pub fn without_password(text: &str) -> String {
    if let Some(start) = password_among_settings(text) {
        return text[..start].trim_end().to_owned();
    }
    let Some((scheme, rest)) = split_scheme(text) else {
        return text.to_owned();
    };
    let (credentials, place) = split_credentials(rest);
    let user = credentials.and_then(|credentials| credentials.split(':').next());
    let user = user.map(|user| format!("{}@", without_secret_parameters(user)));
    let place = without_secret_parameters(place);
    let (hosts, tail) = place.split_at(place.find(['/', '?']).unwrap_or(place.len()));
    // What stands for the port is a password if the host was forgotten.
    let hosts = match has_bad_port(hosts) {
        true => hosts.split(':').next().unwrap_or_default(),
        false => hosts,
    };
    format!("{scheme}{}{hosts}{tail}", user.unwrap_or_default())
}

/// Whether the text is meant for a PostgreSQL server, well formed or not.
pub fn resembles_postgres_address(text: &str) -> bool {
    let is_for_postgres = |(scheme, _): (&str, &str)| {
        let scheme = scheme.to_ascii_lowercase();
        scheme.is_empty()
            || ["post", "pg", "psql"]
                .iter()
                .any(|part| scheme.contains(part))
    };
    password_among_settings(text).is_some() || split_scheme(text).is_some_and(is_for_postgres)
}

/// Parts `user:password` from the rest of a URL that has lost its scheme. It allows for a password whose `@`, `/` or `?`
/// is not percent-encoded.
pub fn split_credentials(rest: &str) -> (Option<&str>, &str) {
    let path = rest.find('/').unwrap_or(rest.len());
    let parameters = rest[path..].find('?').map_or(rest.len(), |at| path + at);
    let mut end = rest[..parameters].rfind('@');
    // An `@` among the parameters belongs to one of them, unless they are no parameters.
    let place = &rest[end.map_or(0, |end| end + 1)..];
    let hosts = place.split(['/', '?']).next().unwrap_or_default();
    let first_parameter = rest[parameters..].split('@').next().unwrap_or_default();
    if has_bad_port(hosts) || !first_parameter.contains('=') {
        end = rest.rfind('@');
    }
    match end {
        Some(end) => (Some(&rest[..end]), &rest[end + 1..]),
        None => (None, rest),
    }
}

fn has_bad_port(hosts: &str) -> bool {
    hosts.split(',').any(|host| {
        let after_brackets = host.rsplit(']').next().unwrap_or_default();
        let port = after_brackets.split_once(':').map_or("", |(_, port)| port);
        !port.is_empty() && port.parse::<u16>().is_err()
    })
}

/// The scheme with its separator, and the rest.
fn split_scheme(text: &str) -> Option<(&str, &str)> {
    let is_in_scheme = |c: char| c.is_ascii_alphanumeric() || "+:_-".contains(c);
    if let Some((scheme, _)) = text.split_once("://")
        && scheme.trim_start().chars().all(is_in_scheme)
    {
        return Some(text.split_at(scheme.len() + "://".len()));
    }
    let first_step = text.split('/').next()?;
    if Path::new(first_step).exists() {
        return None;
    }
    let after_name = text.trim_start_matches(|c: char| c.is_ascii_alphabetic());
    if text.starts_with("postgres")
        && [":/", "//", ";//"]
            .iter()
            .any(|slip| after_name.starts_with(slip))
    {
        let rest = after_name.trim_start_matches([':', ';', '/']);
        return Some(text.split_at(text.len() - rest.len()));
    }
    // As in `me:secret@host/shop`.
    let (credentials, host) = first_step.rsplit_once('@')?;
    let (user, _) = credentials.split_once(':')?;
    let is_plain = |name: &str| name.chars().all(|c| is_in_scheme(c) || c == '.');
    (text.contains('/') && is_plain(user) && is_plain(host)).then_some(("", text))
}

fn without_secret_parameters(url: &str) -> String {
    let Some((start, parameters)) = url.split_once(['?', '&', ';']) else {
        return url.to_owned();
    };
    let mut kept = Vec::new();
    let mut is_secret = false;
    for parameter in parameters.split_inclusive(['&', '?']) {
        // A piece with no name is the rest of the value before it.
        if let Some((name, _)) = parameter.split_once('=') {
            let name = name.to_ascii_lowercase();
            is_secret = name != "passfile" && (name.contains("pas") || name.contains("pwd"));
        }
        if !is_secret {
            kept.push(parameter);
        }
    }
    if kept.concat() == parameters {
        return url.to_owned();
    }
    let url = format!("{start}?{}", kept.concat());
    url.trim_end_matches(['?', '&']).to_owned()
}

/// Where the password starts in settings such as `host=db password=secret`.
fn password_among_settings(text: &str) -> Option<usize> {
    let text = text.to_ascii_lowercase();
    let start_of = |name: &str| {
        let mut starts = text.match_indices(name).map(|(start, _)| start);
        starts.find(|&start| {
            let is_first = start == 0 || text[..start].ends_with([' ', ';']);
            is_first && text[start + name.len()..].trim_start().starts_with('=')
        })
    };
    let others = ["host", "hostaddr", "port", "dbname", "server", "user"].map(start_of);
    let password = start_of("password")?;
    let first = others.into_iter().flatten().min()?.min(password);
    (first == 0).then_some(password)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_taken_out_however_it_is_written() {
        for (given, shown) in [
            (
                "postgresql://me:s3@db:5433/shop",
                "postgresql://me@db:5433/shop",
            ),
            ("postgres://me:s@3/s?3#@db/shop", "postgres://me@db/shop"),
            ("postgres://me:s/3?a=b@db/shop", "postgres://me@db/shop"),
            ("postgres://me:s3/shop", "postgres://me/shop"),
            (
                "postgres://db/shop?password=s&3&port=1",
                "postgres://db/shop?port=1",
            ),
            (
                "postgres://db/shop?user=a@b&pasword=s3",
                "postgres://db/shop?user=a@b",
            ),
            ("postgres://db/shop&password=s3", "postgres://db/shop"),
            ("postgresql:/me:s3@db/shop", "postgresql:/me@db/shop"),
            ("postgresql//me:s3@db/shop", "postgresql//me@db/shop"),
            (
                "jdbc:postgresql://db/shop?password=s3",
                "jdbc:postgresql://db/shop",
            ),
            ("me:s3@db/shop", "me@db/shop"),
            ("host=db password = 's 3' user=me", "host=db"),
        ] {
            assert_eq!(without_password(given), shown);
            assert!(resembles_postgres_address(given), "{given}");
        }
    }

    #[test]
    fn other_text_stays() {
        for text in [
            "postgres://me@[::1]:5433,db/shop?passfile=a&sslmode=require",
            "abfss://box@account.example/shop",
            "postgres/orders.json",
            "12:30@web.log",
            "password=x",
            "SELECT * FROM t WHERE user = 1 AND password = 'x'",
            "logs:{user}@{host}/*.json",
            "url=https://a:b@c/",
        ] {
            assert_eq!(without_password(text), text);
        }
    }
}
