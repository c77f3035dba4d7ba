//! A lake in an object store, which is set up by the environment as the `object_store` crate describes.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use delta_kernel::object_store::buffered::BufWriter;
use delta_kernel::object_store::path::Path;
use delta_kernel::object_store::{self, ObjectStore, ObjectStoreExt, PutMode};
use tokio::io::AsyncWriteExt;
use tokio::runtime::Runtime;
use url::Url;
use xxhash_rust::xxh3::xxh3_128;

use crate::base::error::{Error, ErrorKind, Result};
use crate::store::lake::files::{Listed, Storage};

const UPLOAD_PART: u64 = 8 << 20;

/// By default the library gives a whole request 30 seconds, which a large file on a slow line exceeds.
const LONG_REQUESTS: (&str, &str) = ("timeout", "1h");
/// It also runs while a request is sent, so it is not for uploads.
const SHORT_SILENCE: (&str, &str) = ("read_timeout", "30s");
/// Up to this size, a file is sent well within `SHORT_SILENCE`.
const SMALL_FILE: usize = 64 << 10;

const CONFLICT_RETRIES: u32 = 8;

pub struct Remote {
    pub(super) url: Url,
    pub(super) store: Arc<dyn ObjectStore>,
    /// The same store, with the patience for large files.
    uploads: Arc<dyn ObjectStore>,
    pub(super) runtime: Arc<Runtime>,
    address: String,
    prefix: Path,
    drafts: tempfile::TempDir,
}

pub(super) fn start_runtime() -> Result<Arc<Runtime>> {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    Ok(Arc::new(builder.worker_threads(2).enable_all().build()?))
}

/// What follows the bucket is a prefix of keys, in which `#` and `?` are characters like any other.
fn url_of(address: &str) -> Result<Url> {
    let unusable = |cause: &str| Error::usage(cause).about(address);
    let (bucket, prefix) = match address.match_indices('/').nth(2) {
        Some((slash, _)) => (&address[..slash], &address[slash + 1..]),
        None => (address, ""),
    };
    let mut url = Url::parse(bucket).map_err(|error| unusable(&error.to_string()))?;
    if url.query().or(url.fragment()).is_some() {
        return Err(unusable("a bucket's name cannot have # or ? in it"));
    }
    if prefix.contains('\\') {
        return Err(unusable("the address of Delta tables cannot have \\ in it"));
    }
    let path = Path::parse(prefix).map_err(|error| unusable(&error.to_string()))?;
    if Path::from_url_path(prefix).ok().as_ref() != Some(&path) {
        let cause = "an address cannot have an escape such as %20, which some programs decode and others do not";
        return Err(unusable(cause).hint("write the character itself, and quote the address"));
    }
    if let Ok(mut segments) = url.path_segments_mut() {
        segments.pop_if_empty().extend(path.parts());
    }
    Ok(url)
}

/// A store answers 409 to a write that meets another one in flight. `write` returns `None` for that.
fn despite_conflicts<T>(label: &str, mut write: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    for retry in 0..CONFLICT_RETRIES {
        if let Some(outcome) = write()? {
            return Ok(outcome);
        }
        std::thread::sleep(Duration::from_millis(50 << retry));
    }
    let message = "the store keeps answering 409, that another write to this file is under way";
    write()?.ok_or_else(|| Error::new(ErrorKind::Io, message).about(label))
}

fn is_conflict(error: &io::Error) -> bool {
    let cause = error.get_ref().and_then(|cause| cause.downcast_ref());
    matches!(cause, Some(object_store::Error::AlreadyExists { .. }))
}

impl Remote {
    pub fn open(address: &str) -> Result<Self> {
        let unusable = |cause: &str| Error::usage(cause).about(address);
        let url = url_of(address)?;
        // Without a prefix, a variable such as TOKEN or ENDPOINT would be taken for a setting too.
        let prefixes: &[&str] = match url.scheme() {
            "s3" | "s3a" => &["AWS_"],
            "gs" => &["GOOGLE_"],
            "az" | "abfs" | "abfss" | "adl" | "azure" => &["AZURE_", "IDENTITY_", "MSI_"],
            _ => {
                return Err(unusable(
                    "an address must start with s3://, gs://, az:// or abfss://",
                ));
            }
        };
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        let settings: Vec<(String, String)> = variables
            .filter(|(name, _)| prefixes.iter().any(|prefix| name.starts_with(prefix)))
            .collect();
        let connect = |defaults: &[(&str, &str)]| {
            let given = settings.iter().map(|(name, value)| (&**name, &**value));
            object_store::parse_url_opts(&url, defaults.iter().copied().chain(given))
                .map_err(|error| unusable(&error.to_string()))
        };
        let (store, prefix) = connect(&[LONG_REQUESTS, SHORT_SILENCE])?;
        let (uploads, _) = connect(&[LONG_REQUESTS])?;
        Ok(Self {
            url,
            store: store.into(),
            uploads: uploads.into(),
            runtime: start_runtime()?,
            address: address.to_owned(),
            prefix,
            drafts: tempfile::tempdir()?,
        })
    }

    fn at<T>(
        &self,
        path: &str,
        work: impl AsyncFnOnce(Path) -> object_store::Result<T>,
    ) -> Result<T> {
        let request = async { work(Path::parse(format!("{}/{path}", self.prefix))?).await };
        self.runtime.block_on(request).map_err(|error| {
            Error::new(ErrorKind::Io, error.to_string())
                .about(self.label(path))
                .caused_by(error)
        })
    }

    /// `None` after a conflict.
    fn try_create(&self, path: &str, content: &[u8]) -> Result<Option<bool>> {
        let store = if content.len() <= SMALL_FILE {
            &self.store
        } else {
            &self.uploads
        };
        let is_made = self.at(path, async |path| {
            let put = store.put_opts(&path, content.to_vec().into(), PutMode::Create.into());
            match put.await {
                Err(object_store::Error::AlreadyExists { .. }) => Ok(false),
                put => put.map(|_| true),
            }
        })?;
        if is_made {
            return Ok(Some(true));
        }
        // The library reports a conflict in the same way, though there is no file. And a request whose answer was
        // lost is sent again, and then finds its own file.
        Ok(self.read(path)?.map(|found| found == content))
    }

    /// `None` after a conflict.
    fn try_upload(&self, path: &str, draft: &std::path::Path) -> Result<Option<()>> {
        let file = File::open(draft)?;
        let mut upload = self.at(path, async |path| {
            Ok(BufWriter::new(self.uploads.clone(), path))
        })?;
        let uploaded = self.runtime.block_on(async {
            loop {
                let mut part = Vec::new();
                if (&file).take(UPLOAD_PART).read_to_end(&mut part)? == 0 {
                    return upload.shutdown().await;
                }
                upload.put(part.into()).await?;
            }
        });
        match uploaded {
            Err(error) if is_conflict(&error) => Ok(None),
            Err(error) => Err(Error::from(error).about(self.label(path))),
            Ok(()) => Ok(Some(())),
        }
    }
}

impl Storage for Remote {
    /// polars refuses a table in a store whose keys have letters beyond ASCII.
    fn folder_name(&self, name: String) -> String {
        percent_encoding::utf8_percent_encode(&name, percent_encoding::CONTROLS).to_string()
    }

    fn label(&self, path: &str) -> String {
        format!("{}/{path}", self.address)
    }

    fn list(&self, folder: &str) -> Result<Vec<Listed>> {
        let found = self.at(folder, async |folder| {
            let mut found = self.store.list_with_delimiter(Some(&folder)).await?;
            // A console's "create folder" leaves an empty object under the folder's own name.
            found.objects.retain(|file| file.location != folder);
            found.common_prefixes.retain(|inner| *inner != folder);
            Ok(found)
        })?;
        let folders = found.common_prefixes.into_iter().map(|path| (path, None));
        let files = found.objects.into_iter();
        let files = files.map(|file| (file.location, Some(file.size)));
        let named = |(path, size): (Path, _)| {
            let name = path.filename()?.to_owned();
            Some(Listed { name, size })
        };
        let mut listed: Vec<Listed> = folders.chain(files).filter_map(named).collect();
        listed.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(listed)
    }

    fn read(&self, path: &str) -> Result<Option<Bytes>> {
        self.at(path, async |path| match self.store.get(&path).await {
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            found => found?.bytes().await.map(Some),
        })
    }

    fn read_ranges(&self, path: &str, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        self.at(path, async |path| {
            self.store.get_ranges(&path, ranges).await
        })
    }

    fn create(&self, path: &str, content: &[u8]) -> Result<bool> {
        despite_conflicts(&self.label(path), || self.try_create(path, content))
    }

    fn draft(&self, path: &str) -> Result<PathBuf> {
        let name = format!("{:032x}", xxh3_128(path.as_bytes()));
        Ok(self.drafts.path().join(name))
    }

    fn keep(&self, path: &str) -> Result<()> {
        let draft = self.draft(path)?;
        despite_conflicts(&self.label(path), || self.try_upload(path, &draft))?;
        Ok(std::fs::remove_file(draft)?)
    }

    fn discard(&self, path: &str) {
        let _ = self.at(path, async |path| self.store.delete(&path).await);
    }
}
