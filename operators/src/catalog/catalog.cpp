#include <lanefold/catalog.hpp>

#include <dlfcn.h>

#include <algorithm>
#include <filesystem>

#include <lanefold/tokens.hpp>

// Generated from the built-ins' manifests.
lanefold::Module lanefold_scalars_module();
lanefold::Module lanefold_casts_module();
lanefold::Module lanefold_sums_module();
lanefold::Module lanefold_extremes_module();
lanefold::Module lanefold_tops_module();
lanefold::Module lanefold_numbers_module();
lanefold::Module lanefold_texts_module();
lanefold::Module lanefold_times_module();
lanefold::Module lanefold_statistics_module();
lanefold::Module lanefold_collections_module();

namespace lanefold {

Catalog::Catalog() {
  static const Catalog built_in = [] {
    Functions functions;
    const auto add_all = [&](std::initializer_list<Module (*)()> modules) {
      for (const auto make : modules) {
        const Module module = make();
        for (const Overload& overload : module.overloads())
          functions[overload.info.name].overloads.push_back(std::make_shared<const Overload>(overload));
      }
    };
    add_all({lanefold_scalars_module, lanefold_casts_module, lanefold_sums_module, lanefold_extremes_module,
             lanefold_tops_module});
    for (auto& [name, function] : functions) function.gives_way = false;
    add_all({lanefold_numbers_module, lanefold_texts_module, lanefold_times_module, lanefold_statistics_module,
             lanefold_collections_module});
    return Catalog(std::move(functions));
  }();
  *this = built_in;
}

Catalog::Catalog(Functions functions) : functions_(std::make_shared<const Functions>(std::move(functions))) {}

void Catalog::add(const Module& module) {
  Functions extended = *functions_;
  for (const Overload& overload : module.overloads()) {
    auto& [siblings, gives_way] = extended[overload.info.name];
    if (std::exchange(gives_way, false)) siblings.clear();
    for (const auto& sibling : siblings) {
      if (sibling->info.kind != overload.info.kind) {
        throw Error("the catalog already has " + quote(overload.info.name) + ", of the kind " +
                    std::string(to_string(sibling->info.kind)));
      }
      if (parameter_list(sibling->signature) == parameter_list(overload.signature)) {
        throw Error("the catalog already has " + sibling->describe());
      }
    }
    siblings.push_back(std::make_shared<const Overload>(overload));
  }
  functions_ = std::make_shared<const Functions>(std::move(extended));
}

void Catalog::define(const std::string& key, Overload overload) {
  Functions changed = *functions_;
  changed[ascii_lower(key)] = {{std::make_shared<const Overload>(std::move(overload))}, false};
  functions_ = std::make_shared<const Functions>(std::move(changed));
}

std::vector<std::string> Catalog::load_plugin(const std::string& path) {
  const std::string subject = "the plug-in " + quote(path);
  // An absolute path keeps the loader from searching the system's folders for the name.
  void* library = dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (library == nullptr) throw Error(subject + " cannot be loaded: " + dlerror());
  const std::unique_ptr<void, int (*)(void*)> handle(library, dlclose);
  const auto abi = reinterpret_cast<int (*)()>(dlsym(library, "lanefold_plugin_abi"));
  const auto make = reinterpret_cast<Module* (*)()>(dlsym(library, "lanefold_plugin_module"));
  if (abi != nullptr && abi() != kPluginAbi) {
    throw Error(subject + " was built for ABI version " + std::to_string(abi()) + ", but this is version " +
                std::to_string(kPluginAbi) + ". Build it again.");
  }
  if (abi == nullptr || make == nullptr) throw Error(subject + " was not made by lanefold build");
  const std::unique_ptr<Module> module(make());
  add(*module);
  std::vector<std::string> added;
  for (const Overload& overload : module->overloads()) {
    if (std::ranges::count(added, overload.info.name) == 0) added.push_back(overload.info.name);
  }
  return added;
}

std::vector<std::string> Catalog::names() const {
  std::vector<std::string> all;
  for (const auto& [name, function] : *functions_) all.push_back(name);
  return all;
}

const std::vector<std::shared_ptr<const Overload>>& Catalog::overloads(std::string_view name) const {
  const auto found = functions_->find(ascii_lower(name));
  if (found == functions_->end()) throw Error("there is no function " + quote(name));
  return found->second.overloads;
}

std::unique_ptr<Kernel> open_function(const Resolution& call) {
  try {
    return call.overload->implementation.open(*call.overload, call.context);
  } catch (...) {
    throw Error(call.context.function + " failed to open: " + current_error_message());
  }
}

}  // namespace lanefold
