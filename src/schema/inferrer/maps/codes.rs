//! Recognises keys that are standard codes: of languages, currencies, countries or media types.
//!
//! Short field names are often codes by chance: `lo` and `hi`, or `ne` and `sw`, are languages. So a set of keys
//! counts only if one of them is a well-known code that names nothing else.

/// ISO 639-1 without `id`, and the three-letter codes of the same languages.
const LANGUAGES: &str = "\
    aa aar ab abk ae af afr ak aka alb am amh an ar ara arg arm as asm av ava ave ay aym az aze ba bak bam baq be \
    bel ben bg bh bi bih bis bm bn bo bod bos br bre bs bul bur ca cat ce ces ch cha che chi chu chv co cor cos cr \
    cre cs cu cv cy cym cze da dan de deu div dut dv dz dzo ee el ell en eng eo epo es est et eu eus ewe fa fao fas \
    ff fi fij fin fj fo fr fra fre fry ful fy ga gd geo ger gl gla gle glg glv gn gre grn gu guj gv ha hat hau he \
    heb her hi hin hmo ho hr hrv ht hu hun hy hye hz ia ibo ice ido ie ig ii iii ik iku ile ina ind io ipk is isl it \
    ita iu ja jav jpn jv ka kal kan kas kat kau kaz kg khm ki kik kin kir kj kk kl km kn ko kom kon kor kr ks ku kua \
    kur kv kw ky la lao lat lav lb lg li lim lin lit ln lo lt ltz lu lub lug lv mac mah mal mao mar may mg mh mi mk \
    mkd ml mlg mlt mn mon mr mri ms msa mt my mya na nau nav nb nbl nd nde ndo ne nep ng nl nld nn nno no nob nor nr \
    nv ny nya oc oci oj oji om or ori orm os oss pa pan per pi pl pli pol por ps pt pus qu que rm rn ro roh ron ru \
    rum run rus rw sa sag san sc sd se sg si sin sk sl slk slo slv sm sme smo sn sna snd so som sot spa sq sqi sr \
    srd srp ss ssw st su sun sv sw swa swe ta tah tam tat te tel tg tgk tgl th tha ti tib tir tk tl tn to ton tr ts \
    tsn tso tt tuk tur tw twi ty ug uig uk ukr ur urd uz uzb ve ven vi vie vo vol wa wel wln wo wol xh xho yi yid yo \
    yor za zh zha zho zu zul";

/// ISO 4217.
const CURRENCIES: &str = "\
    AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BOB BOV BRL BSD BTN BWP BYN BZD CAD CDF \
    CHE CHF CHW CLF CLP CNY COP COU CRC CUC CUP CVE CZK DJF DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP GEL GHS GIP GMD \
    GNF GTQ GYD HKD HNL HRK HTG HUF IDR ILS INR IQD IRR ISK JMD JOD JPY KES KGS KHR KMF KPW KRW KWD KYD KZT LAK LBP \
    LKR LRD LSL LYD MAD MDL MGA MKD MMK MNT MOP MRU MUR MVR MWK MXN MXV MYR MZN NAD NGN NIO NOK NPR NZD OMR PAB PEN \
    PGK PHP PKR PLN PYG QAR RON RSD RUB RWF SAR SBD SCR SDG SEK SGD SHP SLE SLL SOS SRD SSP STN SVC SYP SZL THB TJS \
    TMT TND TOP TRY TTD TWD TZS UAH UGX USD USN UYI UYU UYW UZS VED VES VND VUV WST XAF XAG XAU XBA XBB XBC XBD XCD \
    XDR XOF XPD XPF XPT XSU XTS XUA XXX YER ZAR ZMW ZWL";

/// ISO 3166-1 in two letters, without `ID`.
const COUNTRIES: &str = "\
    AD AE AF AG AI AL AM AO AQ AR AS AT AU AW AX AZ BA BB BD BE BF BG BH BI BJ BL BM BN BO BQ BR BS BT BV BW BY BZ \
    CA CC CD CF CG CH CI CK CL CM CN CO CR CU CV CW CX CY CZ DE DJ DK DM DO DZ EC EE EG EH ER ES ET FI FJ FK FM FO \
    FR GA GB GD GE GF GG GH GI GL GM GN GP GQ GR GS GT GU GW GY HK HM HN HR HT HU IE IL IM IN IO IQ IR IS IT JE JM \
    JO JP KE KG KH KI KM KN KP KR KW KY KZ LA LB LC LI LK LR LS LT LU LV LY MA MC MD ME MF MG MH MK ML MM MN MO MP \
    MQ MR MS MT MU MV MW MX MY MZ NA NC NE NF NG NI NL NO NP NR NU NZ OM PA PE PF PG PH PK PL PM PN PR PS PT PW PY \
    QA RE RO RS RU RW SA SB SC SD SE SG SH SI SJ SK SL SM SN SO SR SS ST SV SX SY SZ TC TD TF TG TH TJ TK TL TM TN \
    TO TR TT TV TW TZ UA UG UM US UY UZ VA VC VE VG VI VN VU WF WS YE YT ZA ZM ZW";

const MEDIA_KINDS: &str = "application audio font image multipart text video";

struct Standard {
    is_code: fn(&str) -> bool,
    is_well_known: fn(&str) -> bool,
}

const STANDARDS: [Standard; 4] = [
    Standard {
        is_code: |key| language_of(key).is_some(),
        is_well_known: |key| {
            language_of(key).is_some_and(|code| has("de en fr ja nl ru sv zh deu eng fra", code))
        },
    },
    Standard {
        is_code: |key| has(CURRENCIES, &key.to_ascii_uppercase()),
        is_well_known: |key| has("CHF CNY EUR GBP JPY USD", &key.to_ascii_uppercase()),
    },
    Standard {
        is_code: |key| has(COUNTRIES, key),
        is_well_known: |key| has("DE FR JP US", key),
    },
    Standard {
        is_code: |key| {
            key.split_once('/')
                .is_some_and(|(kind, _)| has(MEDIA_KINDS, kind))
        },
        is_well_known: |key| {
            has(
                "application/json application/xml image/png text/html text/plain",
                key,
            )
        },
    },
];

fn has(list: &str, code: &str) -> bool {
    list.split(' ').any(|known| known == code)
}

/// The language of a code that stands alone, or with a region or script: `pt`, `pt-br`, `pt_BR`, `es-419` or `zh-Hans-CN`.
fn language_of(key: &str) -> Option<&str> {
    let mut parts = key.split(['-', '_']);
    let language = parts.next()?;
    let is_subtag = |part: &str| {
        has(COUNTRIES, &part.to_ascii_uppercase())
            || has("419 arab cyrl hans hant latn", &part.to_ascii_lowercase())
    };
    (language.len() <= 3 && has(LANGUAGES, language) && parts.all(is_subtag)).then_some(language)
}

/// Whether the keys are codes of one standard. Among many a few may be others, if `allows_others`.
pub fn are_codes(keys: &[&[u8]], allows_others: bool) -> bool {
    let texts = || keys.iter().filter_map(|key| str::from_utf8(key).ok());
    STANDARDS
        .iter()
        .filter(|standard| texts().any(standard.is_well_known))
        .any(|standard| {
            let codes = texts().filter(|key| (standard.is_code)(key)).count();
            codes == keys.len() || (allows_others && codes >= 8 && codes * 10 >= keys.len() * 7)
        })
}
