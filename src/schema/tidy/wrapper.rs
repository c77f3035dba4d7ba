//! A list of records in a wrapper, such as a page from an API.
//!
//! Taking the list leaves out what is about the page, and copies the other fields beside it into each record. An
//! order with its items is no wrapper, and loses nothing by staying one document.

use super::look::Look;
use super::places::{at, element_count, is_arrays, is_objects};
use super::proposal::Proposal;
use crate::rules::{Name, Path, Step};
use crate::schema::survey::Node;

/// Names that say nothing of what a list holds.
const GENERIC: &str = "data results result records rows features value values hits entry entries documents docs \
                       objects content elements list edges nodes response payload";

/// Those of them that a part of a record has just as often, such as the `content` of a message.
const PARTS: &str = "rows features value values entry entries documents docs objects content elements list edges \
                     nodes payload";

/// Beside a few things with a name of their own, these are the date of an order or the like.
const DATING: &str = "date time timestamp created updated";

/// A name with one of these words is about the answer, whatever else it has, as in `totalFeatures`.
const MEASURING: &str = "total count facets aggregations response request duration elapsed";

/// A name made of these words is about turning pages, and differs from page to page.
const TURNING: &str = "page pages paging pagination next prev previous cursor offset limit more continuation \
                       marker skip truncated evaluated";

/// The same for these whole names.
const ANSWERING: &str = "count total totalcount totalresults totalitems totalrows totalrecords totalsize \
                         totalelements resultcount numfound scannedcount consumedcapacity size start took timedout \
                         shards maxscore incompleteresults links link meta metadata responsemetadata \
                         responseheader requestid etag bbox odatacontext odatacount startat startindex maxresults islast";

/// Jira's pages have one of these.
const JIRA: &str = "expand startat islast nextpagetoken";

/// Beside one of those, these are what Jira says of its answer and of the records' fields.
const EXPANDED: &str = "expand names schema warningmessages";

/// A name with one of these words is about the edition of a catalogue, and not about its entries.
const PUBLISHING: &str = "title version released published";

/// A name made of these words describes the file.
const DESCRIBING: &str = "status ok success error errors message msg code type kind object version api generated \
                          updated created exported timestamp date time source license licence copyright schema crs \
                          url href self query info done context help";

/// Those of them that may say which records a file has, so that the next file's can differ.
const SELECTING: &str = "date time timestamp type kind source query";

/// The other words that such names have. With any else, as in `credit_limit` or `order_date`, a name is data.
const FILLERS: &str = "has is per at on token url uri link links size number num count current total max first last \
                       key id index info odata start results items request response resource http ms";

/// What may have lists of its own, and still only describe the records.
const ABOUT_RECORDS: &str = "links link meta metadata schema";

pub fn recognise(look: &Look) -> Option<Proposal> {
    let wrapper = Wrapper::find(look)?;
    let records = wrapper.list.elements.as_ref()?;
    if !is_objects(records) {
        return None;
    }
    wrapper.proposal(look, &[], "take the records out of their wrapper")
}

/// The largest list of the documents, and all that is beside it.
pub struct Wrapper<'s> {
    path: Path,
    list: &'s Node,
    /// The object that has the list.
    pub holder: &'s Node,
    /// Each field with its path.
    beside: Vec<(&'s [u8], Path, &'s Node)>,
}

impl<'s> Wrapper<'s> {
    fn find(look: &'s Look) -> Option<Self> {
        let mut path = Path::default();
        let mut node = &look.survey.root;
        while is_objects(node) {
            // Long descriptions of columns can take more bytes than the records that they describe.
            let (key, largest) = node.members.iter().max_by_key(|&(key, member)| {
                (
                    has_rows(member),
                    !Name::of(key).is(ABOUT_RECORDS),
                    member.bytes,
                    key,
                )
            })?;
            path.steps.push(Step::Key(key.to_vec()));
            node = largest;
        }
        Self::at(look, path)
    }

    /// `None` unless every document has a list at this path, which passes through objects alone.
    pub fn at(look: &'s Look, path: Path) -> Option<Self> {
        let mut holder = None;
        let mut list = &look.survey.root;
        let mut beside = Vec::new();
        let mut above = Path::default();
        for wanted in path.keys()? {
            if !is_objects(list) || list.folded.is_some() {
                return None;
            }
            for (key, member) in list.members.iter().filter(|(key, _)| ***key != *wanted) {
                beside.push((&**key, above.with(Step::Key(key.to_vec())), member));
            }
            above.steps.push(Step::Key(wanted.to_vec()));
            holder = Some(list);
            list = list.members.get(wanted)?;
        }
        (list.counts.arrays == look.survey.documents()).then_some(Self {
            path,
            list,
            holder: holder?,
            beside,
        })
    }

    /// Takes the list, if nothing of weight is lost with what is beside it. `used` are the keys that a rule will read.
    pub fn proposal(&self, look: &Look, used: &[&str], gain: &'static str) -> Option<Proposal> {
        let name = Name::of(self.path.last().joined("").as_bytes());
        let documents = look.survey.documents();
        // A few `items` are as likely those of an order.
        let is_long = element_count(self.list) >= 10 * documents;
        let is_generic = name.is(GENERIC) || (name.is("items") && is_long);
        // Many things with ids of their own need nothing that is beside them.
        let records = self.list.elements.as_deref();
        let ids = records.and_then(|records| at(records, &["id"]));
        let have_ids = ids.is_some_and(|ids| ids.counts.scalars() == element_count(self.list));
        let is_geojson = records.is_some_and(|records| at(records, &["geometry"]).is_some());
        let is_table = records.is_some_and(is_arrays);
        let could_be_part = name.is(PARTS) && !(is_long || is_geojson || is_table);
        // So do the entries of a catalogue, which has a version of its own and says how many they are.
        let has_beside = |words| {
            self.beside
                .iter()
                .any(|(key, ..)| Name::of(key).has_word(words))
        };
        let is_catalogue = is_long && has_beside("count") && has_beside("version");
        // And those of a page that says how many there are in all.
        let is_page = is_long && has_beside("total") && has_beside("page offset");
        let stands_alone =
            (is_generic && !could_be_part) || (is_long && have_ids) || is_catalogue || is_page;
        let is_jira = self.holder.members.keys().any(|key| Name::of(key).is(JIRA));
        let mut turns_pages = false;
        let mut has_scope = false;
        let mut kept = Vec::new();
        for &(key, ref path, node) in &self.beside {
            if used.iter().any(|used| used.as_bytes() == key) {
                continue;
            }
            let name = Name::of(key);
            if is_jira && name.is(EXPANDED) {
                continue;
            }
            if has_rows(node) && !name.is(ABOUT_RECORDS) {
                return None;
            }
            if is_catalogue && name.has_word(PUBLISHING) {
                continue;
            }
            turns_pages |= name.is_made_of(TURNING, FILLERS) || name.is("startat");
            let is_constant = documents == 1 || !node.any(&|node| node.clues().scalars.vary());
            // Events have `metadata` too.
            let is_own_metadata =
                name.is("meta metadata") && !is_constant && !has_page_fields(node);
            if is_about_page(&name, node) && !is_own_metadata {
                continue;
            }
            let is_measure = name.has_word(MEASURING);
            let is_own_date = name.has_word(DATING) && !(is_measure || is_generic || is_long);
            let is_describing = name.is_made_of(DESCRIBING, FILLERS) && !is_own_date;
            let is_scope = !is_describing && !is_measure;
            // Every GeoJSON file has one `type`, and a `kind` beside records with their own is that of the list.
            let has_own = records.is_some_and(|records| records.members.contains_key(key));
            let names_format = (is_geojson && name.is("type")) || (has_own && name.is("kind"));
            let is_selecting = name.has_word(SELECTING) && !names_format;
            let is_kept = is_scope || (!is_measure && (is_selecting || !is_constant));
            let may_differ = is_kept && look.has_whole_files();
            if !(is_constant || may_differ) || !(is_describing || (stands_alone && !name.is_code()))
            {
                return None;
            }
            has_scope |= is_scope;
            kept.extend(is_kept.then(|| path.clone()));
        }
        kept.sort();
        // Many values in one file, each with a list, are ordinary records unless they are plainly pages.
        let is_wrapper = look.has_whole_files()
            || is_generic
            || turns_pages
            || name.is("items") && self.beside.is_empty();
        is_wrapper.then(|| Proposal {
            has_scope,
            ..Proposal::new(gain, |rules| {
                rules.records = Some(self.path.clone());
                rules.wrapper_field = kept;
            })
        })
    }
}

fn is_about_page(name: &Name, node: &Node) -> bool {
    // A `total` with a fraction is a price.
    let is_price = name.is("total") && node.counts.reals > 0;
    name.is_made_of(TURNING, FILLERS) || (name.is(ANSWERING) && !is_price)
}

fn has_page_fields(node: &Node) -> bool {
    node.any(&|node| {
        let mut members = node.members.iter();
        members.any(|(key, member)| is_about_page(&Name::of(key), member))
    })
}

/// Whether there is a list of objects or of lists at or below a node.
fn has_rows(node: &Node) -> bool {
    let has_many_objects = |node: &Node| {
        let objects = node
            .members
            .values()
            .filter(|member| member.counts.objects > 0);
        node.folded.is_some() || objects.count() >= 20
    };
    node.any(&|node| {
        let elements = node.elements.as_ref();
        has_many_objects(node) || elements.is_some_and(|elements| elements.counts.containers() > 0)
    })
}
