#include "base/aliasing.h"
#include "jinja/print.h"
#include "jinja/renderer.h"

namespace brine::jinja {
namespace {

using Kind = Stmt::Kind;

/// Adds the names that `body` may set in the scope that it runs in.
void collect_assigned(const Body& body, std::vector<const Expr*>& targets) {
  for (const Stmt& stmt : body) {
    if (stmt.kind == Kind::choice || stmt.kind == Kind::branch || stmt.kind == Kind::group) {
      collect_assigned(stmt.body, targets);
    } else if (stmt.kind == Kind::import_names) {
      for (const Binding& binding : stmt.bindings) targets.push_back(&binding.target);
    } else if (stmt.kind != Kind::loop && stmt.kind != Kind::block && stmt.target.kind == Expr::Kind::variable) {
      targets.push_back(&stmt.target);
    }
  }
}

}  // namespace

Renderer::Flow Renderer::execute(const Body& body) {
  for (const Stmt& stmt : body) {
    try {
      const Nesting nesting;
      if (const Flow flow = execute_unplaced(stmt); flow != Flow::proceed) return flow;
    } catch (const Error&) {
      rethrow_at(stmt.pos);
    }
  }
  return Flow::proceed;
}

Renderer::Flow Renderer::execute_unplaced(const Stmt& stmt) {
  switch (stmt.kind) {
    case Kind::text:
      write(stmt.value.value.as_string(), stmt.pos, true);
      break;
    case Kind::print:
      print(evaluate(stmt.value), stmt.pos);
      break;
    case Kind::evaluate:
      evaluate(stmt.value);
      break;
    case Kind::choice:
      return choose(stmt);
    case Kind::loop:
      return run_loop(stmt, evaluate(stmt.value), 0);
    case Kind::stop_loop:
      return Flow::stop_loop;
    case Kind::next_turn:
      return Flow::next_turn;
    case Kind::assign:
      assign(stmt.target, evaluate(stmt.value));
      break;
    case Kind::assign_body:
    case Kind::filter_body:
      return run_captured(stmt);
    case Kind::with:
    case Kind::autoescape:
      return run_with(stmt);
    case Kind::branch:
    case Kind::group:
      return execute(stmt.body);
    case Kind::macro:
      assign(stmt.target, make_macro(stmt));
      break;
    case Kind::call_body: {
      const Value caller = make_macro(stmt);
      print(call(stmt.value, &caller), stmt.pos);
      break;
    }
    case Kind::block:
      place_block(stmt);
      break;
    case Kind::extends:
      extend(stmt);
      break;
    case Kind::include:
      include(stmt);
      break;
    case Kind::import:
    case Kind::import_names:
      import(stmt);
      break;
  }
  return Flow::proceed;
}

void Renderer::write(std::string_view text, Pos origin, bool verbatim) {
  if (text.empty()) return;
  check_text_size(output_->text.size() + text.size());
  output_->origin.add(output_->text.size(), origin, verbatim);
  output_->text += text;
}

void Renderer::print(const Value& value, Pos pos) {
  const std::size_t start = output_->text.size();
  if (autoescape() && !object_cast<Module>(value)) {
    write(to_escaped(value), pos, false);
  } else if (value.is_string()) {
    write(value.as_string(), pos, false);
  } else {
    write(to_text(value, library_.spell_entry), pos, false);
  }
  if (is_unknown(value)) host_.printed_unknown(pos);
  if (const SourceMap* origin = find_origin(value)) output_->origin.append(start, *origin);
}

void Renderer::assign(const Expr& target, Value value) {
  if (target.kind == Expr::Kind::variable) return scope_->set(target.name, std::move(value));
  if (target.kind == Expr::Kind::attribute) {
    const Value owner = evaluate(target.operands[0]);
    require_defined(owner);
    auto* space = object_cast<Namespace>(owner);
    if (!space)
      throw Error(target.pos, "'set' can assign an attribute only of a namespace(), not of a {}", owner.type_name());
    stored(owner, value);
    aliased_dict(space->held).set(target.value, std::move(value));
    return;
  }
  const List items = is_unknown(value) ? List(target.operands.size(), value) : items_of(value);
  if (items.size() != target.operands.size()) {
    throw Error("{} values to unpack (expected {}, got {})",
                items.size() < target.operands.size() ? "not enough" : "too many", target.operands.size(),
                items.size());
  }
  for (std::size_t i = 0; i < items.size(); ++i) assign(target.operands[i], items[i]);
}

Renderer::Flow Renderer::choose(const Stmt& stmt) {
  Readings readings;
  const Expr* condition = nullptr;
  for (const Stmt& branch : stmt.body) {
    bool taken = true;
    if (branch.value) {
      condition = &branch.value;
      const Override recording(readings_, options_.report_decisions ? &readings : nullptr);
      const Value verdict = evaluate(*condition);
      if (is_unknown(verdict)) {
        skip(stmt, verdict);
        break;
      }
      taken = verdict.truthy();
    }
    if (options_.report_decisions) report(branch, *condition, taken, readings);
    if (!taken) continue;
    if (options_.report_decisions) {
      for (const Stmt* later = &branch + 1; later != stmt.body.data() + stmt.body.size(); ++later) {
        report(*later, *condition, false, readings);
      }
    }
    return execute(branch.body);
  }
  return Flow::proceed;
}

void Renderer::report(const Stmt& branch, const Expr& condition, bool taken, const Readings& readings) {
  const std::string text = source_at(branch.pos).text.substr(branch.pos.offset, branch.end - branch.pos.offset);
  host_.decided({branch.pos, branch.end, source_of(condition), &condition != &branch.value, taken, text, readings});
}

void Renderer::skip(const Stmt& stmt, const Value& unknown) {
  host_.skipped(stmt.pos);
  if (stmt.kind != Kind::choice) return;
  std::vector<const Expr*> targets;
  collect_assigned(stmt.body, targets);
  for (const Expr* target : targets) assign(*target, unknown);
}

Renderer::Flow Renderer::run_with(const Stmt& stmt) {
  List values;
  for (const Binding& binding : stmt.bindings) values.push_back(evaluate(binding.value));
  const bool escapes = stmt.kind == Kind::autoescape ? evaluate(stmt.value).truthy() : autoescape();
  const InnerScope inner(*this, scope_);
  scope_->autoescape = escapes;
  for (std::size_t i = 0; i < values.size(); ++i) assign(stmt.bindings[i].target, std::move(values[i]));
  return execute(stmt.body);
}

Renderer::Flow Renderer::run_captured(const Stmt& stmt) {
  Output output;
  {
    const InnerScope inner(*this, scope_);
    const Override aside(output_, &output);
    if (const Flow flow = execute(stmt.body); flow != Flow::proceed) return flow;
  }
  Value result = evaluate_on_text(stmt.value, captured(std::move(output)));
  if (stmt.kind == Kind::assign_body) {
    assign(stmt.target, std::move(result));
  } else {
    write(to_text(result), stmt.pos, false);
  }
  return Flow::proceed;
}

Value Renderer::captured(Output output) {
  last_captured_ = autoescape() ? Value::markup(std::move(output.text)) : Value(std::move(output.text));
  last_captured_origin_ = std::move(output.origin);
  return last_captured_;
}

}  // namespace brine::jinja
