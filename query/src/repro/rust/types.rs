//! Rust's types, as far as a test needs to know them. Lifetimes are left out.

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Type {
    Named {
        /// What the source wrote before the name, such as `fmt::`.
        prefix: String,
        name: String,
        arguments: Vec<Type>,
    },
    Reference {
        is_mutable: bool,
        target: Box<Type>,
    },
    Slice(Box<Type>),
    Array(Box<Type>, Box<Type>),
    Tuple(Vec<Type>),
    /// `dyn` with its traits.
    Object(Vec<Type>),
    /// A number, as a generic argument.
    Constant(String),
    /// A raw or function pointer.
    Pointer,
    Unknown,
}

impl Type {
    /// From a recorded name. Call it within [`super::source::parsing`].
    pub fn parse(name: &str) -> Self {
        let name = name.replace("{closure}", "_").replace("{async}", "_");
        syn::parse_str(&name).map_or(Self::Unknown, |parsed| Self::of(&parsed))
    }

    pub fn of(parsed: &syn::Type) -> Self {
        let boxed = |inner| Box::new(Self::of(inner));
        match parsed {
            syn::Type::Path(it) if it.qself.is_none() => Self::of_path(&it.path),
            syn::Type::Reference(it) => {
                Self::Reference { is_mutable: it.mutability.is_some(), target: boxed(&it.elem) }
            }
            syn::Type::Slice(it) => Self::Slice(boxed(&it.elem)),
            syn::Type::Array(it) => Self::Array(boxed(&it.elem), Box::new(Self::of_constant(&it.len))),
            syn::Type::Tuple(it) => Self::Tuple(it.elems.iter().map(Self::of).collect()),
            syn::Type::Paren(it) => Self::of(&it.elem),
            syn::Type::TraitObject(it) => {
                let traits = it.bounds.iter().filter_map(|bound| match bound {
                    syn::TypeParamBound::Trait(bound) => Some(Self::of_path(&bound.path)),
                    _ => None,
                });
                Self::Object(traits.collect())
            }
            syn::Type::Ptr(_) | syn::Type::BareFn(_) => Self::Pointer,
            _ => Self::Unknown,
        }
    }

    fn of_constant(constant: &syn::Expr) -> Self {
        match constant {
            syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(it), .. }) => {
                Self::Constant(it.base10_digits().into())
            }
            syn::Expr::Path(it) => Self::of_path(&it.path),
            _ => Self::Unknown,
        }
    }

    pub fn of_path(path: &syn::Path) -> Self {
        let Some(last) = path.segments.last() else { return Self::Unknown };
        let mut arguments = Vec::new();
        if let syn::PathArguments::AngleBracketed(given) = &last.arguments {
            arguments.extend(given.args.iter().filter_map(|argument| match argument {
                syn::GenericArgument::Lifetime(_) => None,
                syn::GenericArgument::Type(it) => Some(Self::of(it)),
                syn::GenericArgument::Const(it) => Some(Self::of_constant(it)),
                _ => Some(Self::Unknown),
            }));
        }
        let outer = path.segments.iter().take(path.segments.len() - 1);
        let prefix = outer.map(|segment| format!("{}::", segment.ident)).collect();
        Self::Named { prefix, name: last.ident.to_string(), arguments }
    }

    /// Empty unless it is a named type.
    pub fn name(&self) -> &str {
        if let Self::Named { name, .. } = self { name } else { "" }
    }

    /// The types that it is made of.
    pub fn parts(&self) -> &[Self] {
        match self {
            Self::Named { arguments: parts, .. } | Self::Tuple(parts) | Self::Object(parts) => parts,
            Self::Reference { target: part, .. } | Self::Slice(part) | Self::Array(part, _) => {
                std::slice::from_ref(part)
            }
            _ => &[],
        }
    }

    pub fn part(&self, index: usize) -> &Self {
        self.parts().get(index).unwrap_or(&Self::Unknown)
    }

    pub fn mentions(&self, name: &str) -> bool {
        let is_length = matches!(self, Self::Array(_, length) if length.name() == name);
        is_length || self.name() == name || self.parts().iter().any(|part| part.mentions(name))
    }

    /// Whether it can only lie behind a pointer.
    pub fn is_unsized(&self) -> bool {
        matches!(self, Self::Slice(_) | Self::Object(_)) || matches!(self.name(), "str" | "Path" | "OsStr")
    }

    /// With `given` in the place of the generic parameters `names`.
    pub fn substituted(&self, names: &[String], given: &[Self]) -> Self {
        let one = |part: &Self| part.substituted(names, given);
        let all = |parts: &[Self]| parts.iter().map(one).collect();
        match self {
            // An associated type.
            Self::Named { prefix, .. } if names.iter().any(|it| prefix.strip_suffix("::") == Some(it)) => {
                Self::Unknown
            }
            Self::Named { prefix, name, arguments } => match names.iter().position(|it| it == name) {
                Some(at) if prefix.is_empty() => given.get(at).cloned().unwrap_or(Self::Unknown),
                _ => Self::Named { prefix: prefix.clone(), name: name.clone(), arguments: all(arguments) },
            },
            Self::Reference { is_mutable, target } => {
                Self::Reference { is_mutable: *is_mutable, target: one(target).into() }
            }
            Self::Slice(item) => Self::Slice(one(item).into()),
            Self::Array(item, length) => Self::Array(one(item).into(), one(length).into()),
            Self::Tuple(parts) => Self::Tuple(all(parts)),
            Self::Object(traits) => Self::Object(all(traits)),
            other => other.clone(),
        }
    }

    /// `path_of` spells a named type without its arguments. What is unknown is left to inference.
    pub fn spelled(&self, path_of: &dyn Fn(&str, &str) -> Option<String>) -> String {
        let all = |parts: &[Self]| parts.iter().map(|part| part.spelled(path_of)).collect::<Vec<_>>();
        match self {
            Self::Named { prefix, name, arguments } => match path_of(prefix, name) {
                Some(path) if arguments.is_empty() => path,
                Some(path) => format!("{path}<{}>", all(arguments).join(", ")),
                None => "_".to_owned(),
            },
            Self::Reference { is_mutable, target } => {
                let (sign, spelled) = (if *is_mutable { "&mut " } else { "&" }, target.spelled(path_of));
                if spelled.contains('+') { format!("{sign}({spelled})") } else { format!("{sign}{spelled}") }
            }
            Self::Slice(item) => format!("[{}]", item.spelled(path_of)),
            Self::Array(item, length) if length.spelled(path_of) != "_" => {
                format!("[{}; {}]", item.spelled(path_of), length.spelled(path_of))
            }
            Self::Tuple(parts) if parts.len() == 1 => format!("({},)", parts[0].spelled(path_of)),
            Self::Tuple(parts) => format!("({})", all(parts).join(", ")),
            Self::Object(traits) if !all(traits).iter().any(|it| it == "_") => {
                format!("dyn {}", all(traits).join(" + "))
            }
            Self::Constant(text) => text.clone(),
            _ => "_".to_owned(),
        }
    }
}
