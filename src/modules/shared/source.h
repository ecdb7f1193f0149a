#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "function/context.h"

/// Where the content of a file comes from: salt://, http(s)://, ftp://, file:// or a local path.
namespace brine::modules {

/// For a text argument that trees also switch off with False.
inline bool is_set(std::string_view argument) { return !argument.empty() && argument != "False"; }

struct Checksum {
  std::string algorithm;
  std::string digest;

  /// Reads "sha256=...", "sha256:..." or a bare digest, whose length gives the algorithm.
  static std::optional<Checksum> parse(std::string_view text);
  /// From the text of a file such as SHA256SUMS: the digest of the first of `names` that it lists, else its only one.
  static std::optional<Checksum> find_in(std::string_view listing, const Strings& names);
  bool matches(const std::string& path) const;
};

struct SourceFile {
  std::string url{};
  std::string saltenv{};    // empty: that of the context
  std::string hash{};       // a digest, or the address of a file that lists it
  std::string hash_name{};  // the name to look for in that file
  bool skip_verify = false;
  bool verify_ssl = true;
  bool use_etag = false;

  bool is_remote() const;
  bool is_salt() const { return url.starts_with("salt://"); }
};

/// The `source` of a state and the arguments that go with it.
struct SourceArgs {
  Value source;
  std::string source_hash;
  std::string source_hash_name;
  bool keep_source = true;
  bool skip_verify = false;
  bool verify_ssl = true;
  bool use_etag = false;
};

/// The one source, or the first of a list that exists. Throws when none of a list does.
SourceFile choose_source(Context& context, const SourceArgs& args);

/// Nothing when no hash was given or it is to be skipped. Throws when a remote source needs one and has none.
std::optional<Checksum> expected_checksum(Context& context, const SourceFile& source);

/// A local file with the source's content, downloaded and verified if need be. Nothing when a salt:// or local source
/// does not exist; a download that fails throws.
std::optional<std::string> find_source(Context& context, const SourceFile& source);
/// The same, but it throws for any source that is missing.
std::string fetch_source(Context& context, const SourceFile& source);
/// Removes the copy of a source that is in the minion's cache.
void forget_download(Context& context, const SourceFile& source);

/// An address that is fit for messages.
std::string without_credentials(const std::string& url);

/// `given` over `defaults`, name by name.
Dict template_variables(const Dict& defaults, const Dict& given);
std::string render_source(Context& context, const std::string& engine, const SourceFile& source,
                          const std::string& local_path, Dict variables);
std::string render_text(Context& context, const std::string& engine, std::string text, Dict variables);

}  // namespace brine::modules
