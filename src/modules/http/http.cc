#include "base/data.h"
#include "base/regex.h"
#include "base/text.h"
#include "function/plan.h"
#include "function/registry.h"
#include "modules/http/query.h"
#include "os/clock.h"

namespace brine::modules {
namespace {

struct HttpArgs : QueryArgs {
  std::optional<double> wait_for;
  double request_interval = 0.1;  // Salt does not pause at all, and so keeps a processor and the server busy
  std::optional<std::string> match;
  std::string match_type = "string";
  Value status;
  std::string status_type = "string";
};

using A = HttpArgs;

constexpr double default_wait_seconds = 300;

/// Makes attempts until one succeeds or the time is up. Throws only what the last attempt threw.
void keep_trying(const A& args, const std::function<bool()>& attempt) {
  const double deadline = os::monotonic_time() + args.wait_for.value_or(default_wait_seconds);
  for (;; os::sleep_seconds(args.request_interval)) {
    try {
      if (attempt() || os::monotonic_time() > deadline) return;
    } catch (const Error&) {
      if (os::monotonic_time() > deadline) throw;
    }
  }
}

Value query(Context& context, const A& args) { return http_query(context, args); }

Value wait_for_answer(Context& context, const A& args) {
  Dict result;
  keep_trying(args, [&] {
    result = http_query(context, args);
    return !result.contains("error");
  });
  return result;
}

/// What the states make of an answer.
struct Verdict {
  bool holds = true;
  Strings remarks{};

  void add(std::string_view what, bool found) {
    holds = holds && found;
    remarks.push_back(fmt::format("{} was {}.", what, found ? "found" : "not found"));
  }
};

void judge_status(const A& args, const std::string& status, Verdict& verdict) {
  if (args.status_type == "pcre") {
    verdict.add(fmt::format("Status pattern \"{}\"", args.status), Regex(args.status.str()).search(status).has_value());
  } else if (args.status_type == "string" && !args.status.is_sequence()) {
    verdict.add(fmt::format("Status {}", args.status), args.status.str() == status);
  } else if (contains(to_strings(args.status), status)) {
    verdict.add("Status " + status, true);
  } else {
    verdict.holds = false;
    verdict.remarks.push_back(fmt::format("Statuses {} were not found.", args.status));
  }
}

Verdict judge(const A& args, const Dict& answer) {
  Verdict verdict;
  const std::string text = answer.contains("text") ? to_valid_utf8(answer.get("text").as_string()) : "";
  if (args.match && args.match_type == "pcre") {
    verdict.add(fmt::format("Match pattern \"{}\"", *args.match), Regex(*args.match).search(text).has_value());
  } else if (args.match) {
    verdict.add(fmt::format("Match text \"{}\"", *args.match), contains(text, *args.match));
  }
  if (!args.status.is_none()) judge_status(args, answer.contains("status") ? answer.get("status").str() : "", verdict);
  return verdict;
}

/// Returns whether the answer is the expected one.
bool report(const A& args, const Dict& answer, Outcome& outcome) {
  const Verdict verdict = judge(args, answer);
  outcome.result = verdict.holds;
  outcome.comment = join(verdict.remarks, " ");
  outcome.warnings.clear();
  if (!verdict.holds && answer.contains("error")) outcome.warnings.push_back(answer.get("error").str());
  return verdict.holds;
}

/// `run` makes the requests, from arguments that ask for the text and the status.
Plan plan_requests(Context& context, A args, void (*run)(Context&, const A&, Outcome&)) {
  if (!args.match && args.status.is_none()) {
    throw Error(" Either match text (match) or a status code (status) is required.");
  }
  if (!contains(Strings{"string", "pcre"}, args.match_type)) throw Error("match_type is either string or pcre");
  if (!contains(Strings{"string", "pcre", "list"}, args.status_type))
    throw Error("status_type is string, pcre or list");
  judge(args, {});  // a bad pattern fails now, not when the wait is over
  args.with_text = args.with_status = true;
  Plan plan = Plan::of({}, {}, {.apply = [&context, args, run](Outcome& outcome) { run(context, args, outcome); }});
  args.test = true;
  args.text_out = args.decode_out = "";
  plan.rehearse = [&context, args](Outcome& outcome) {
    outcome.comment = fmt::format("{} (TEST MODE{})", join(judge(args, http_query(context, args)).remarks, " "),
                                  args.test_url.empty() ? "" : ", TEST URL WAS: " + args.test_url);
  };
  return plan;
}

void ask_once(Context& context, const A& args, Outcome& outcome) {
  const bool waits = args.wait_for.value_or(0) > 0;
  report(args, (waits ? wait_for_answer : query)(context, args).as_dict(), outcome);
}

void ask_until_expected(Context& context, const A& args, Outcome& outcome) {
  keep_trying(args, [&] { return report(args, http_query(context, args), outcome); });
}

Plan query_state(Context& context, const A& args) { return plan_requests(context, args, &ask_once); }
Plan wait_state(Context& context, const A& args) { return plan_requests(context, args, &ask_until_expected); }

Declaration<A> with_request(Declaration<A> declaration) {
  return declaration.optional("method", &A::method, "The HTTP method.")
      .optional("params", &A::params, "Names and values to add to the address.")
      .optional("data", &A::data, "The body: text, or the fields of a form.")
      .optional("data_file", &A::data_file, "A local file that holds the body.")
      .optional("data_render", &A::data_render, "Render that file.")
      .optional("data_renderer", &A::data_renderer, "The renderers for it, such as jinja.")
      .optional("header_dict", &A::header_dict, "Headers by name.")
      .optional("header_list", &A::header_list, "Headers as `Name: value`.")
      .optional("header_file", &A::header_file, "A local file of headers.")
      .optional("header_render", &A::header_render, "Render that file.")
      .optional("header_renderer", &A::header_renderer, "The renderers for it.")
      .optional("template_dict", &A::template_dict, "Variables for both files.")
      .optional("username", &A::username, "The user, for basic authentication.")
      .optional("password", &A::password, "That user's password.")
      .optional("auth", &A::auth, "Both, as a list.")
      .optional("agent", &A::agent, "The User-Agent header.")
      .optional("formdata", &A::formdata, "Send `data` as one field of a multipart form.")
      .optional("formdata_fieldname", &A::formdata_fieldname, "That field's name.")
      .optional("formdata_filename", &A::formdata_filename, "Its file name.")
      .optional("verify_ssl", &A::verify_ssl, "Check the server's certificate. Default: the setting of this name.")
      .optional("ca_bundle", &A::ca_bundle, "A file of the only authorities to trust.")
      .optional("cert", &A::cert, "The client's certificate file, or a list of that and its key's.")
      .optional("raise_error", &A::raise_error, "Treat a status of 300 or more as an error, which has no text.")
      .optional("decode", &A::decode, "Parse the body, and return it as `dict`.")
      .optional("decode_type", &A::decode_type, "json, yaml, plain, or auto for what the server says.")
      .optional("decode_body", &A::decode_body, "Return the body as text, not bytes.")
      .optional("headers", &A::with_headers, "Return the headers.")
      .optional("text", &A::with_text, "Return the body as `text` too.")
      .optional("text_out", &A::text_out, "A file to write the body to.")
      .optional("decode_out", &A::decode_out, "The same, under `decode`.")
      .optional("test", &A::test, "Make no request, unless to `test_url`.")
      .optional("test_url", &A::test_url, "The address that a dry run asks.")
      .optional("opts", &A::opts, "Settings for this request, such as http_request_timeout.")
      .optional("backend", &A::backend, "With requests or urllib2, the environment may name a proxy.")
      .inert({"node", "port"}, "Salt does not use it either.")
      .inert({"hide_fields"}, "No part of a request is logged.")
      .inert({"cookie_jar", "cookie_format", "session_cookie_jar"}, "It matters only with cookies.")
      .unsupported(
          {"cookies", "persist_session", "headers_out", "stream", "streaming_callback", "header_callback", "handle"})
      .warns_of_unknown();
}

Declaration<A> with_waiting(Declaration<A> declaration) {
  return declaration.optional("wait_for", &A::wait_for, "Seconds to keep trying; 300 unless this is the state `query`.")
      .optional("request_interval", &A::request_interval, "Seconds between attempts.");
}

Declaration<A> with_expectations(Declaration<A> declaration) {
  return declaration.required("name", &A::url, "The address.")
      .optional("match", &A::match, "What the body must hold.")
      .optional("match_type", &A::match_type, "string, or pcre for a regular expression.")
      .optional("status", &A::status, "The status that is expected, or a list of them.")
      .optional("status_type", &A::status_type, "string, list or pcre.");
}

}  // namespace

void declare_http(Module& module) {
  constexpr std::string_view status_doc = "Return the status.";
  with_request(module.function("http.query", &query, "Make an HTTP request.").required("url", &A::url, "The address."))
      .optional("status", &A::with_status, status_doc)
      .example("salt '*' http.query http://localhost:8080/health decode=True");
  with_request(with_waiting(module
                                .function("http.wait_for_successful_query", &wait_for_answer,
                                          "Repeat an HTTP request until it gives no error.")
                                .required("url", &A::url, "The address.")))
      .optional("status", &A::with_status, status_doc)
      .example("salt '*' http.wait_for_successful_query http://localhost:8080/ wait_for=60");

  with_request(
      with_waiting(with_expectations(module.state("http.query", &query_state, "Check the answer to an HTTP request."))))
      .example("http://localhost:8080/health:\n  http.query:\n    - status: 200");
  with_request(with_waiting(with_expectations(module.state("http.wait_for_successful_query", &wait_state,
                                                           "Repeat an HTTP request until its answer is as expected."))))
      .example("http://localhost:8080/health:\n  http.wait_for_successful_query:\n    - match: ok\n    - wait_for: 60");
}

}  // namespace brine::modules
