// Files that come encoded in a state or the pillar, and those in the minion's cache.

#include "base/data.h"
#include "base/digest.h"
#include "base/text.h"
#include "function/registry.h"
#include "function/sources.h"
#include "modules/file/signature.h"
#include "modules/shared/links.h"
#include "modules/shared/ownership.h"
#include "modules/shared/resource.h"
#include "modules/shared/source_cache.h"
#include "os/path.h"

namespace brine::modules {
namespace {

struct DecodeArgs {
  std::string name;
  std::string data;
  std::string pillar_key;
  std::string encoding = "base64";
  std::string algorithm = "md5";
};

struct CacheArgs : SignatureArgs {
  std::string name;
  std::string hash;
  std::string hash_name;
  bool skip_verify = false;
  std::string saltenv;
  bool use_etag = false;

  SourceFile source() const { return {name, saltenv, hash, hash_name, skip_verify, true, use_etag}; }
};

std::string decoded(Context& context, const DecodeArgs& args) {
  if (args.data.empty() == args.pillar_key.empty())
    throw Error("Specify either the 'encoded_data' or 'contents_pillar' argument.");
  if (args.encoding != "base64") throw Error("The encoding_type {} is not supported: only base64 is", args.encoding);
  const Value* found = args.pillar_key.empty() ? nullptr : traverse(context.pillar(), args.pillar_key);
  if (found == nullptr && args.data.empty()) throw Error("Pillar data not found.");
  auto bytes = base64_decode(found == nullptr ? args.data : found->as_string());
  if (!bytes) throw Error("The data for {} is not base64", args.name);
  return std::move(*bytes);
}

Plan decode(Context& context, const DecodeArgs& args) {
  const std::string path = follow_link(absolute_name(args.name));
  const std::string bytes = decoded(context, args);
  const Value before = os::is_file(path) ? Value(os::hash_file(path, args.algorithm)) : Value();
  if (before.truthy() && os::read_range(path, 0, bytes.size() + 1) == bytes)
    return Plan::nothing("File is in the correct state.");
  const Dict changes{{"old", before}, {"new", hex_digest(args.algorithm, bytes)}};
  return Plan::of("File is set to be updated.", "File was updated.",
                  {.changes = changes,
                   .forecast = before.truthy() ? changes : Dict{},
                   .apply = [path, bytes](Outcome&) { os::write_file(os::Place::without_links(path), bytes); }});
}

/// Empty when the cache has no copy.
std::string copy_in_cache(Context& context, const SourceFile& source) {
  if (source.is_remote()) return os::is_file(cache_path_of(context, source)) ? cache_path_of(context, source) : "";
  // Without a master, a salt:// file is read where it lies in the roots.
  if (context.services().master == nullptr) return find_source(context, source).value_or("");
  const std::string saltenv = source.saltenv.empty() ? context.saltenv() : source.saltenv;
  return context.call("cp.is_cached", {{source.url, saltenv}}).str();
}

bool is_local(const SourceFile& source) { return !source.is_remote() && !source.is_salt(); }

Plan cached(Context& context, const CacheArgs& args) {
  const SourceFile source = with_signed_digest(context, args.source(), args);
  const std::optional<Checksum> expected = expected_checksum(context, source);
  if (is_local(source)) {
    const auto path = find_source(context, source);
    if (!path) throw Error("File {} is not present on the minion", args.name);
    return Plan::nothing(
        fmt::format("File {} is present on the minion{}", *path, expected ? " and has hash " + expected->digest : ""));
  }
  const auto comment = [expected](const std::string& path) {
    return expected ? fmt::format("File is already cached to {} with hash {}", path, expected->digest)
                    : "File is cached to " + path;
  };
  const std::string copy = copy_in_cache(context, source);
  if (expected && expected->matches(copy)) return Plan::nothing(comment(copy));
  const std::string algorithm = expected ? expected->algorithm : "sha256";
  const Value before = copy.empty() ? Value() : Value(os::hash_file(copy, algorithm));
  return Plan::of("File will be cached: " + without_credentials(args.name), "",
                  {.apply = [&context, source, expected, comment, algorithm, before](Outcome& outcome) {
                    const std::string path = fetch_source(context, source);
                    const std::string digest = os::hash_file(path, algorithm);
                    if (before != Value(digest)) outcome.changes.set("hash", Dict{{"old", before}, {"new", digest}});
                    if (expected && digest != expected->digest) {
                      throw Error("File is cached to {}, but the hash ({}) does not match the specified hash ({})",
                                  path, digest, expected->digest);
                    }
                    outcome.comment = comment(path);
                  }});
}

Plan not_cached(Context& context, const CacheArgs& args) {
  if (is_local(args.source())) return Plan::nothing(fmt::format("File {} is a local path, no action taken", args.name));
  const std::string copy = copy_in_cache(context, args.source());
  if (!os::is_within(context.config().text("cachedir"), copy))
    return Plan::nothing(without_credentials(args.name) + " is not cached");
  return plan_of({copy + " would be deleted", copy + " was deleted", {{"deleted", true}}, [&context, copy] {
                    os::remove_file(copy);
                    context.files().forget();
                  }});
}

}  // namespace

void declare_file_copies(Module& module) {
  const std::string_view address_doc = "The address of the file.";
  const std::string_view saltenv_doc = "The environment of a salt:// file.";
  module.state("file.decode", &decode, "Write a file from data in base64.")
      .required("name", &DecodeArgs::name, "The absolute path.")
      .optional("encoded_data", &DecodeArgs::data, "The data.")
      .optional("contents_pillar", &DecodeArgs::pillar_key, "The pillar key that holds it.")
      .optional("encoding_type", &DecodeArgs::encoding, "Only base64.")
      .optional("checksum", &DecodeArgs::algorithm, "The kind of digest to report.")
      .example("/etc/krb5.keytab:\n  file.decode:\n    - contents_pillar: kerberos:keytab");
  auto state = module.state("file.cached", &cached, "Have a file in the minion's cache.");
  state.required("name", &CacheArgs::name, address_doc)
      .optional("source_hash", &CacheArgs::hash, "Its digest, or the address of a checksum file.")
      .optional("source_hash_name", &CacheArgs::hash_name, "The entry to use in that checksum file.")
      .optional("skip_verify", &CacheArgs::skip_verify, "Accept a download without a digest.")
      .optional("saltenv", &CacheArgs::saltenv, saltenv_doc)
      .optional("use_etag", &CacheArgs::use_etag, "Download again only when the server's ETag changes.");
  declare_signers(state)
      .optional("sig_backend", &CacheArgs::backend, signature_backend_doc)
      .example("https://example.com/app.tgz:\n  file.cached:\n    - source_hash: https://example.com/SHA256SUMS");
  module.state("file.not_cached", &not_cached, "Remove a file from the minion's cache.")
      .required("name", &CacheArgs::name, address_doc)
      .optional("saltenv", &CacheArgs::saltenv, saltenv_doc)
      .example("https://example.com/app.tgz:\n  file.not_cached");
}

}  // namespace brine::modules
