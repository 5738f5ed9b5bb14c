//! The metadata that describes kernels and the module.

use lanewise_spirv::grammar::Kind;

use super::*;

/// What a module's first sections say of it as a whole.
struct Described {
    /// The language and its version.
    source: [u32; 2],
    /// The operands of `OpMemoryModel`.
    model: Vec<u32>,
    /// Of the source language.
    extensions: Vec<String>,
    /// No kernel has `ContractionOff`.
    contracts: bool,
}

impl Reader<'_> {
    pub(super) fn attach(&mut self, global: GlobalId, name: &str, node: Md) {
        let kind = self.module.metadata.kind(name);
        self.module[global].attachments.set(kind, node);
    }

    pub(super) fn number_node(&mut self, ty: Type, number: u32) -> Md {
        let constant = self.module.int(ty, number.into());
        self.module.metadata.value(constant)
    }

    fn numbers(&mut self, numbers: &[u32]) -> Md {
        let nodes: Vec<Md> = numbers.iter().map(|&number| self.number_node(Type::I32, number)).collect();
        self.module.metadata.tuple(nodes)
    }

    fn strings(&mut self, texts: impl IntoIterator<Item = impl Into<Text>>) -> Md {
        let nodes: Vec<Md> = texts.into_iter().map(|text| self.module.metadata.string(text)).collect();
        self.module.metadata.tuple(nodes)
    }

    /// All decorations of `id` as metadata.
    pub(super) fn decoration_list(&mut self, id: u32) -> Option<Md> {
        let mut all = self.decorations.get(&id).filter(|_| !self.has(Quirk::DropsDecorationLists))?.clone();
        all.sort_by_key(|words| words[0]);
        let node = |words: &[u32]| {
            let operands = grammar::table("Decoration").get(words[0]).map_or(&[][..], |entry| entry.operands());
            let mut nodes = vec![self.number_node(Type::I32, words[0])];
            let rest = match operands.first() {
                Some((Kind::Id, _)) => return None,
                Some((Kind::String, _)) => {
                    let (text, rest) = string(&words[1..]);
                    nodes.push(self.module.metadata.string(&text[..]));
                    rest
                }
                _ => &words[1..],
            };
            nodes.extend(rest.iter().map(|&word| self.number_node(Type::I32, word)));
            Some(self.module.metadata.tuple(nodes))
        };
        let nodes: Vec<Md> = all.into_iter().filter_map(node).collect();
        Some(self.module.metadata.tuple(nodes))
    }

    /// As OpenCL C spells it.
    pub(super) fn type_name(&self, ty: Type, sign: Sign) -> String {
        let types = &self.module.types;
        match (OpenClType::of(types, ty), &types[ty]) {
            (Some(OpenClType::Image(image)), _) if !self.has(Quirk::ImageNamesHaveAccess) => {
                format!("{}_t", image.shape())
            }
            (Some(OpenClType::Pipe(_)), _) => "pipe".to_owned(),
            (Some(opencl), _) => format!("{}_t", opencl.opencl_name().unwrap_or_default()),
            (_, TypeKind::Int(bits)) => {
                let name = table::right(&[(8, "char"), (16, "short"), (32, "int"), (64, "long")], *bits);
                name.map_or("bool".to_owned(), |name| {
                    format!("{}{name}", if sign == Sign::Unsigned { "u" } else { "" })
                })
            }
            (_, TypeKind::Float(kind)) => kind.keyword().replace("bfloat", "bfloat16"),
            (_, TypeKind::Vector { element, count, .. }) => format!("{}{count}", self.type_name(*element, sign)),
            (_, TypeKind::Pointer { pointee: Some(pointee), .. }) => {
                format!("{}*", self.type_name(*pointee, sign))
            }
            (_, TypeKind::Array { .. }) => "array".to_owned(),
            _ => types.struct_name(ty).map_or("void".to_owned(), |name| {
                name.replacen("struct.", "struct ", 1).replacen("union.", "union ", 1)
            }),
        }
    }

    /// A list that travels in a string `NAME.KERNEL.A,B,`. Commas inside a template's arguments do not separate.
    fn carried(&self, name: &str, kernel: &Text) -> Option<Vec<String>> {
        let list = self.carried_lists.get(format!("{name}.{kernel}").as_str())?;
        let mut depth = 0;
        let separates = |character| {
            depth += i32::from(character == '<') - i32::from(character == '>');
            character == ',' && depth == 0
        };
        Some(list.strip_suffix(',')?.split(separates).map(str::to_owned).collect())
    }

    pub(super) fn argument_facts(&mut self, global: GlobalId, parameters: &[&Words]) {
        let Some(function) =
            self.module[global].as_function().filter(|function| function.convention == CallingConvention::SPIR_KERNEL)
        else {
            return;
        };
        let mut spaces = Vec::new();
        let mut accesses = Vec::new();
        let mut names = Vec::new();
        let mut qualifiers = Vec::new();
        for (index, (parameter, own)) in parameters.iter().zip(&function.parameters).enumerate() {
            let set = self.module.attributes[function.attributes].parameter(index);
            let opencl = OpenClType::of(&self.module.types, own.ty);
            let access = match opencl {
                Some(OpenClType::Image(Image { access, .. }) | OpenClType::Pipe(access)) => Some(access as usize),
                _ => None,
            };
            spaces.push(
                if opencl.is_some() { access.map(|_| space::GLOBAL) } else { self.module.types.address_space(own.ty) }
                    .unwrap_or(0),
            );
            accesses.push(access.map_or("none", |access| ["read_only", "write_only", "read_write"][access]));
            let sign = if set.has("zeroext") { Sign::Unsigned } else { Sign::Signed };
            names.push(self.type_name(set.ty("byval").unwrap_or(own.ty), sign));
            let words = [
                (self.is_decorated(parameter.result, Decoration::Volatile), "volatile"),
                (set.has("noalias"), "restrict"),
                (set.has("readonly") && self.has(Quirk::ConstMeansNoWrite), "const"),
                (matches!(opencl, Some(OpenClType::Pipe(_))), "pipe"),
            ];
            qualifiers.push(
                words.into_iter().filter(|(is_there, _)| *is_there).map(|(_, word)| word).collect::<Vec<_>>().join(" "),
            );
        }
        let own_names: Vec<Text> = function.parameters.iter().map(|own| own.name.clone()).collect();
        let kernel = &self.module[global].name;
        let carried = |name| self.carried(name, kernel).filter(|list| list.len() == parameters.len());
        let stated = carried("kernel_arg_type").unwrap_or(names.clone());
        let qualifiers = carried("kernel_arg_type_qual").unwrap_or(qualifiers);
        let stated = if self.options.names_image_access {
            let pairs = stated.into_iter().zip(&names);
            pairs.map(|(stated, own)| if own.starts_with("image") { own.clone() } else { stated }).collect()
        } else {
            stated
        };
        let names = if self.has(Quirk::ImageNamesHaveAccess) && !self.options.names_image_access {
            names
                .into_iter()
                .map(|name| name.replace("_ro_t", "_t").replace("_wo_t", "_t").replace("_rw_t", "_t"))
                .collect()
        } else {
            names
        };
        let lists = [
            self.numbers(&spaces),
            self.strings(accesses),
            self.strings(stated),
            self.strings(qualifiers),
            self.strings(names),
            self.strings(own_names),
        ];
        let kinds = ["addr_space", "access_qual", "type", "type_qual", "base_type", "name"];
        for (kind, list) in kinds.into_iter().zip(lists).take(5 + usize::from(self.options.names_arguments)) {
            self.attach(global, &format!("kernel_arg_{kind}"), list);
        }
        if parameters.iter().any(|parameter| self.decorations.contains_key(&parameter.result))
            && !self.has(Quirk::DropsDecorationLists)
        {
            let lists: Vec<Md> = parameters
                .iter()
                .map(|parameter| self.decoration_list(parameter.result).unwrap_or_else(|| self.numbers(&[])))
                .collect();
            let list = self.module.metadata.tuple(lists);
            self.attach(global, "spirv.ParameterDecorations", list);
        }
    }

    fn execution_mode(&mut self, instruction: &Words, [kernel, number]: [u32; 2], operands: &[u32]) -> Result<()> {
        let address = self.constant(kernel)?;
        let Some(global) = self.module.global_behind(address) else {
            return invalid("an execution mode needs a function");
        };
        let resolve = |&word: &u32| {
            if instruction.opcode == Spv::ExecutionModeId {
                self.number(word).map(|number| number as u32)
            } else {
                Ok(word)
            }
        };
        let operands: Vec<u32> = operands.iter().map(resolve).collect::<Result<_>>()?;
        let mode = match ExecutionMode::from_u32(number) {
            Some(ExecutionMode::LocalSizeId) => Some(ExecutionMode::LocalSize),
            Some(ExecutionMode::LocalSizeHintId) => Some(ExecutionMode::LocalSizeHint),
            mode => mode,
        };
        if let Some(name) = mode.and_then(|mode| table::left(&table::EXECUTION_MODES, mode)) {
            let list = self.numbers(&operands);
            self.attach(global, name, list);
        } else if mode == Some(ExecutionMode::VecTypeHint)
            && let [hint] = operands[..]
        {
            let lane = table::HINT_TYPES.get(hint as usize & 0xffff).copied().unwrap_or(Type::I32);
            let ty = if hint >> 16 == 0 { lane } else { self.module.types.vector(lane, hint >> 16) };
            let example = self.module.poison(ty);
            let nodes = [self.module.metadata.value(example), self.number_node(Type::I32, 1)];
            let list = self.module.metadata.tuple(nodes);
            self.attach(global, "vec_type_hint", list);
        } else if mode != Some(ExecutionMode::ContractionOff) {
            let mut nodes = vec![self.module.metadata.value(address)];
            nodes.extend([number].into_iter().chain(operands).map(|word| self.number_node(Type::I32, word)));
            let mode = self.module.metadata.tuple(nodes);
            self.module.metadata.named_mut("spirv.ExecutionMode").push(mode);
        }
        Ok(())
    }

    fn constructor_lists(&mut self) -> Result<()> {
        const LAST_PRIORITY: i64 = 0xffff;
        for (name, mode) in table::CONSTRUCTOR_LISTS {
            let has_mode = |(_, modes): &(&u32, &Vec<&[u32]>)| modes.contains(&&[mode as u32][..]);
            let mut kernels: Vec<u32> = self.modes.iter().filter(has_mode).map(|(&kernel, _)| kernel).collect();
            kernels.sort_unstable();
            let bytes = self.module.pointer_to(Type::I8, space::PRIVATE);
            let mut entries = Vec::new();
            for kernel in kernels {
                let fields =
                    vec![self.module.int(Type::I32, LAST_PRIORITY), self.constant(kernel)?, self.module.zero(bytes)];
                let types = fields.iter().map(|&field| self.module.constants.ty(field)).collect();
                let ty = self.module.types.tuple(types, false);
                entries.push(self.module.aggregate(ty, fields));
            }
            let Some(&first) = entries.first() else { continue };
            let ty = self.module.types.array(self.module.constants.ty(first), entries.len() as u64);
            if !lanewise_llvm_io::elements_fit(&self.module, ty, &entries) {
                return invalid("an initializer or a finalizer takes no parameters");
            }
            let initializer = Some(self.module.aggregate(ty, entries));
            let list = self.module.add_global(
                name,
                ty,
                0,
                GlobalKind::Variable(Variable { initializer, ..Variable::default() }),
            );
            self.module[list].linkage = Linkage::Appending;
        }
        Ok(())
    }

    fn auxiliary_data(&mut self, instruction: u32, owner: u32, name: u32, operands: &[u32]) -> Result<()> {
        let binary = self.binary;
        let text = |id| {
            binary
                .definition(id)
                .filter(|own| own.opcode == Spv::String)
                .map(|own| Text::from(&string(own.operands).0[..]))
        };
        let Some((global, name)) =
            self.constant(owner).map(|address| self.module.global_behind(address))?.zip(text(name))
        else {
            return invalid("auxiliary data needs a global and a name");
        };
        if !matches!(instruction, auxiliary_op::FUNCTION_ATTRIBUTE | auxiliary_op::VARIABLE_ATTRIBUTE) {
            let node = |&id: &u32| match text(id) {
                Some(text) => Ok(self.module.metadata.string(text)),
                None => self.constant(id).map(|constant| self.module.metadata.value(constant)),
            };
            let nodes = operands.iter().map(node).collect::<Result<Vec<Md>>>()?;
            let list = self.module.metadata.tuple(nodes);
            self.attach(global, name.as_str(), list);
            return Ok(());
        }
        let flag = lanewise_llvm_io::flag_attribute(name.as_str()).filter(|_| operands.is_empty());
        let attribute = flag
            .unwrap_or_else(|| Attribute::String(name, operands.first().and_then(|&id| text(id)).unwrap_or_default()));
        let mut kind = std::mem::replace(&mut self.module[global].kind, GlobalKind::Variable(Variable::default()));
        let attributes = match &mut kind {
            GlobalKind::Function(function) => Some(&mut function.attributes),
            GlobalKind::Variable(variable) => Some(&mut variable.attributes),
            _ => None,
        };
        if let Some(id) = attributes {
            *id = self.module.attributes.changed(*id, |list| list.function.insert(attribute));
        }
        self.module[global].kind = kind;
        Ok(())
    }

    pub(super) fn kernels(&mut self, head: &[Words]) -> Result<()> {
        let mut source = [0, 0];
        let mut model = Vec::new();
        let mut extensions = Vec::new();
        let mut contracts = true;
        for instruction in head {
            self.origin = Origin::word(instruction.offset);
            match (instruction.opcode, instruction.operands) {
                (Spv::EntryPoint, &[_, kernel, ..]) if self.definition(kernel)?.opcode != Spv::Function => {
                    return invalid("an entry point needs a function");
                }
                (Spv::ExecutionMode | Spv::ExecutionModeId, &[kernel, number, ref operands @ ..]) => {
                    contracts &= number != ExecutionMode::ContractionOff as u32;
                    self.execution_mode(instruction, [kernel, number], operands)?;
                }
                (Spv::ExtInst, &[set, number, owner, name, ref rest @ ..])
                    if self.options.keeps_auxiliary_data
                        && self.binary.imports.get(&set).is_some_and(|set| set == "NonSemantic.AuxData") =>
                {
                    self.auxiliary_data(number, owner, name, rest)?;
                }
                (Spv::Source, &[language, version, ..]) => source = [language, version],
                (Spv::MemoryModel, words) => model = words.to_vec(),
                (Spv::SourceExtension, words) => {
                    extensions.push(String::from_utf8_lossy(&string(words).0).into_owned())
                }
                _ => {}
            }
        }
        self.constructor_lists()?;
        self.module_metadata(head, &Described { source, model, extensions, contracts });
        Ok(())
    }

    fn module_metadata(&mut self, head: &[Words], Described { source, model, extensions, contracts }: &Described) {
        let [language, version] = *source;
        let features = [(Capability::Float64, "cl_doubles"), (Capability::ImageBasic, "cl_images")];
        let features = features.into_iter().filter(|&(capability, _)| declares(head, capability)).map(|(_, name)| name);
        self.named_numbers("spirv.MemoryModel", model);
        if *contracts {
            self.module.metadata.named_mut("opencl.enable.FP_CONTRACT");
        }
        self.named_numbers("spirv.Source", source);
        self.named_numbers("opencl.spir.version", if version <= 102_000 { &[1, 2] } else { &[2, 0] });
        let major_and_minor = [version / 100_000, version % 100_000 / 1000];
        if language == SourceLanguage::CPP_for_OpenCL as u32 {
            self.named_numbers("opencl.cxx.version", &major_and_minor);
            self.named_numbers("opencl.ocl.version", if version > 100_000 { &[3, 0] } else { &[2, 0] });
        } else {
            self.named_numbers("opencl.ocl.version", &major_and_minor);
        }
        let extensions = self.strings(extensions.iter().map(String::as_str));
        self.module.metadata.named_mut("opencl.used.extensions").push(extensions);
        let features = self.strings(features);
        self.module.metadata.named_mut("opencl.used.optional.core.features").push(features);
        let halves =
            [self.binary.generator >> 16, self.binary.generator & 0xffff].map(|half| self.number_node(Type::I16, half));
        let generator = self.module.metadata.tuple(halves);
        self.module.metadata.named_mut("spirv.Generator").push(generator);
    }

    fn named_numbers(&mut self, name: &str, numbers: &[u32]) {
        let list = self.numbers(numbers);
        self.module.metadata.named_mut(name).push(list);
    }
}
