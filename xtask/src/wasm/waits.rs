//! Moves each atomic wait of a module into a function of its own.
//!
//! The baseline compiler of Node 20 (V8 11.3) spills a wait's address as eight bytes into a slot of four, which zeroes
//! the local beside it. A thread that needs that local afterwards never wakes. In these functions none is needed.

use walrus::ir::{Call, Instr, InstrLocId, VisitorMut, dfs_pre_order_mut};
use walrus::{FunctionBuilder, FunctionId, Module, ValType};

pub fn isolate(module: &mut Module) {
    let functions: Vec<FunctionId> = module.funcs.iter_local().map(|(id, _)| id).collect();
    for function in functions {
        let mut waits = Vec::new();
        for_each_wait(module, function, |wait| waits.push(wait.clone()));
        let wrappers: Vec<FunctionId> = waits.into_iter().map(|wait| wrap(module, wait)).collect();
        let mut wrappers = wrappers.into_iter();
        for_each_wait(module, function, |wait| {
            *wait = Call { func: wrappers.next().expect("each wait was wrapped") }.into();
        });
    }
}

fn wrap(module: &mut Module, wait: Instr) -> FunctionId {
    let expected = if wait.unwrap_atomic_wait().sixty_four { ValType::I64 } else { ValType::I32 };
    let types = [ValType::I32, expected, ValType::I64];
    let arguments = types.map(|kind| module.locals.add(kind));
    let mut builder = FunctionBuilder::new(&mut module.types, &types, &[ValType::I32]);
    let mut body = builder.func_body();
    for argument in arguments {
        body.local_get(argument);
    }
    body.instr(wait);
    builder.finish(arguments.into(), &mut module.funcs)
}

fn for_each_wait(module: &mut Module, function: FunctionId, action: impl FnMut(&mut Instr)) {
    struct Waits<F>(F);

    impl<F: FnMut(&mut Instr)> VisitorMut for Waits<F> {
        fn visit_instr_mut(&mut self, instruction: &mut Instr, _: &mut InstrLocId) {
            if instruction.is_atomic_wait() {
                (self.0)(instruction);
            }
        }
    }

    let function = module.funcs.get_mut(function).kind.unwrap_local_mut();
    dfs_pre_order_mut(&mut Waits(action), function, function.entry_block());
}
