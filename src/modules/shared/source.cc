#include "modules/shared/source.h"

#include "base/data.h"
#include "base/digest.h"
#include "base/error.h"
#include "base/regex.h"
#include "base/text.h"
#include "function/sources.h"
#include "modules/shared/ownership.h"
#include "modules/shared/proxy.h"
#include "modules/shared/source_cache.h"
#include "modules/shared/tool.h"
#include "os/download.h"
#include "os/path.h"
#include "render/render.h"

namespace brine::modules {
namespace {

struct Algorithm {
  std::string_view name;
  std::size_t digits;
};

constexpr Algorithm algorithms[] = {{"md5", 32},    {"sha1", 40},   {"sha224", 56},
                                    {"sha256", 64}, {"sha384", 96}, {"sha512", 128}};
constexpr std::string_view file_scheme = "file://";

std::string saltenv_of(const Context& context, const SourceFile& source) {
  return source.saltenv.empty() ? context.saltenv() : source.saltenv;
}

std::string_view without_query(std::string_view url) { return url.substr(0, url.find_first_of("?#")); }

void download_to(const Context& context, const SourceFile& source, const std::string& path) {
  const os::WriteAccess filling_cache(os::WriteAccess::allowed);
  const std::string etag_path = path + ".etag";
  os::Download request{source.url, source.verify_ssl, proxy_for(context.config(), source.url)};
  if (source.use_etag && os::is_file(path)) request.etag = os::read_file_if_exists(etag_path).value_or("");
  os::make_directories(os::dir_name(path), {.mode = 0700});
  os::AtomicFile file(path, {.mode = 0600});
  try {
    const os::DownloadResult result = os::download(request, [&](std::string_view piece) { file.write(piece); });
    if (!result.modified) return;
    file.commit();
    if (source.use_etag) return os::write_file(etag_path, result.etag);
    os::remove_file(etag_path);  // it spoke for the copy that was just replaced
  } catch (const Error& error) {
    throw Error("Failed to cache {}: {}", without_credentials(source.url), error.message());
  }
}

void verify(const SourceFile& source, const Checksum& expected, const std::string& path) {
  const std::string actual = os::hash_file(path, expected.algorithm);
  if (actual == expected.digest) return;
  throw Error("Specified {} checksum for {} ({}) does not match actual checksum ({})", expected.algorithm,
              without_credentials(source.url), expected.digest, actual);
}

std::string fetch_remote(Context& context, const SourceFile& source) {
  const auto expected = expected_checksum(context, source);
  std::string path = cache_path_of(context, source);
  if (expected && expected->matches(path)) return path;
  download_to(context, source, path);
  if (expected) verify(source, *expected, path);
  return path;
}

std::string local_path_of(const std::string& url) {
  if (url.starts_with(file_scheme)) return url.substr(file_scheme.size());
  if (contains(url, "://")) throw Error("Sources of the kind {}:// are not supported", split(url, "://").front());
  return expand_home(url);
}

bool is_available(Context& context, const SourceFile& source) {
  if (!source.is_remote()) return find_source(context, {.url = source.url}).has_value();
  try {
    fetch_remote(context, source);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

std::string cache_path_of(const Context& context, const SourceFile& source) {
  // By host and path. A query gets a folder of its own, so that the file keeps its name.
  std::string place = split(without_query(source.url), "://", 1).back();
  const std::size_t at_sign = place.rfind('@', place.find('/'));
  if (at_sign != std::string::npos) place.erase(0, at_sign + 1);
  if (place.ends_with('/') || !contains(place, "/")) place += "/index";
  if (contains(source.url, "?")) place = hex_digest("sha256", source.url) + "/" + place;
  return context.config().text("cachedir") + "/extrn_files" + os::normalize_path("/" + saltenv_of(context, source)) +
         os::normalize_path("/" + place);
}

std::optional<Checksum> Checksum::parse(std::string_view text) {
  const std::string lower = to_lower(strip(text));
  const std::size_t separator = lower.find_first_of("=:");
  const std::string digest = lower.substr(separator + 1);
  if (digest.find_first_not_of("0123456789abcdef") != std::string::npos) return std::nullopt;
  for (const auto& [name, digits] : algorithms) {
    const bool is_named = separator == std::string::npos || lower.substr(0, separator) == name;
    if (is_named && digest.size() == digits) return Checksum{std::string(name), digest};
  }
  return std::nullopt;
}

std::optional<Checksum> Checksum::find_in(std::string_view listing, const Strings& names) {
  std::vector<std::pair<Checksum, Strings>> entries;
  for (const std::string& line : split_lines(lstrip(listing, "\xef\xbb\xbf"))) {
    std::optional<Checksum> checksum;
    Strings files;
    for (const std::string& word : split_words(line)) {
      if (!checksum && (checksum = parse(word))) continue;
      const std::string_view file = strip(word, "*()=");  // "DIGEST *file" and "SHA256 (file) = DIGEST"
      extend(files, {std::string(file), os::base_name(file)});
    }
    if (checksum) entries.emplace_back(*checksum, files);
  }
  for (const std::string& name : names) {
    for (const auto& [checksum, files] : entries) {
      if (!name.empty() && contains(files, name)) return checksum;
    }
  }
  if (entries.size() == 1) return entries.front().first;
  return std::nullopt;
}

bool Checksum::matches(const std::string& path) const {
  return os::is_file(path) && os::hash_file(path, algorithm) == digest;
}

bool SourceFile::is_remote() const {
  return url.starts_with("http://") || url.starts_with("https://") || url.starts_with("ftp://");
}

SourceFile choose_source(Context& context, const SourceArgs& args) {
  SourceFile source{"", "", args.source_hash, args.source_hash_name, args.skip_verify, args.verify_ssl, args.use_etag};
  if (!args.source.is_sequence()) {
    source.url = args.source.str();
    return source;
  }
  for (const Value& candidate : args.source.as_list()) {
    const bool has_hash = candidate.is_dict() && candidate.as_dict().size() == 1;
    source.url = has_hash ? candidate.as_dict().begin()->key.str() : candidate.str();
    source.hash = has_hash ? candidate.as_dict().begin()->value.str() : args.source_hash;
    if (is_available(context, source)) return source;
  }
  throw Error("none of the specified sources were found");
}

std::optional<Checksum> expected_checksum(Context& context, const SourceFile& source) {
  if (source.skip_verify) return std::nullopt;
  if (!is_set(source.hash)) {
    if (!source.is_remote() || source.use_etag) return std::nullopt;
    throw Error("Unable to verify upstream hash of source file {}, please set source_hash or set skip_verify to True",
                without_credentials(source.url));
  }
  if (auto checksum = Checksum::parse(source.hash)) return checksum;
  if (!contains(source.hash, "/")) {
    throw Error("Source hash {} format is invalid. Give a digest, TYPE=DIGEST, or the address of a file that lists it.",
                source.hash);
  }
  const auto listing = find_source(
      context, {.url = source.hash, .saltenv = source.saltenv, .skip_verify = true, .verify_ssl = source.verify_ssl});
  if (!listing) throw Error("Source hash file {} not found", source.hash);
  const std::string file_name = os::base_name(without_query(source.url));
  if (auto checksum = Checksum::find_in(os::read_file(*listing), {source.hash_name, file_name})) return checksum;
  throw Error("Source hash file {} lists no digest for {}; name its entry with source_hash_name",
              without_credentials(source.hash), source.hash_name.empty() ? file_name : source.hash_name);
}

std::optional<std::string> find_source(Context& context, const SourceFile& source) {
  if (source.is_remote()) return fetch_remote(context, source);
  if (const auto url = SaltUrl::parse(source.url, saltenv_of(context, source))) {
    const os::WriteAccess filling_cache(os::WriteAccess::allowed);
    return context.files().fetch(url->saltenv, url->path);
  }
  std::string path = local_path_of(source.url);
  if (!os::is_absolute(path) || !os::is_file(path)) return std::nullopt;
  if (const auto expected = expected_checksum(context, source)) verify(source, *expected, path);
  return path;
}

std::string fetch_source(Context& context, const SourceFile& source) {
  if (auto path = find_source(context, source)) return std::move(*path);
  if (const auto url = SaltUrl::parse(source.url, saltenv_of(context, source))) {
    throw Error("Source file {} not found in saltenv '{}'", source.url, url->saltenv);
  }
  throw Error("Local file source {} does not exist", local_path_of(source.url));
}

void forget_download(Context& context, const SourceFile& source) {
  const os::WriteAccess emptying_cache(os::WriteAccess::allowed);
  if (source.is_remote()) os::remove_file(cache_path_of(context, source));
  // Without a master, the file is the very one of the roots.
  if (!source.is_salt() || context.services().master == nullptr) return;
  const auto copy = find_source(context, source);
  if (copy && os::is_within(context.config().text("cachedir") + "/files", *copy)) os::remove_file(*copy);
}

std::string without_credentials(const std::string& url) {
  // A colon that no port follows starts a password, which may hold a slash.
  static const Regex credentials(R"(://(?:[^/]*|[^/:\[]*:(?!\d+/).*)@)");
  return credentials.replace(url, "://<redacted>@", 1);
}

Dict template_variables(const Dict& defaults, const Dict& given) {
  Dict variables = defaults;
  variables.update(given);
  return variables;
}

std::string render_source(Context& context, const std::string& engine, const SourceFile& source,
                          const std::string& local_path, Dict variables) {
  const auto url = SaltUrl::parse(source.url, saltenv_of(context, source));
  return render::render_template(context, engine,
                                 {.saltenv = saltenv_of(context, source),
                                  .path = url ? url->path : "",
                                  .local_path = local_path,
                                  .variables = std::move(variables)});
}

std::string render_text(Context& context, const std::string& engine, std::string text, Dict variables) {
  return render::render_template(
      context, engine, {.saltenv = context.saltenv(), .text = std::move(text), .variables = std::move(variables)});
}

}  // namespace brine::modules
