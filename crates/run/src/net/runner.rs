//! Loads a model's parts, one at a time.

use std::ops::Range;

use fewbits_model::{Network, Result, RunOptions};

use super::activations::Activations;
use super::block::{Block, State};
use super::ends::Head;
use super::outline::Outline;
use super::tensor::{Linear, Tensor};
use crate::session::Port;
use crate::text::Windows;

pub(crate) struct Runner {
    pub network: Network,
    pub outline: Outline,
    /// The number of the model's first file among those of the session.
    first_file: usize,
}

impl Runner {
    pub fn new(network: Network, first_file: usize) -> Result<Self> {
        Ok(Self { outline: Outline::read(&network)?, network, first_file })
    }

    /// What each window starts with. `alter` may change each row of a table before it is used.
    pub async fn embed(
        &self,
        port: &Port,
        windows: &Windows,
        alter: impl Fn(&Tensor, &mut [f32]),
    ) -> Result<Vec<State>> {
        let Outline { embedding, embedding_scale, positions, layer_inputs, .. } = &self.outline;
        let mut states = Vec::new();
        for mut residual in self.look_up(port, embedding, windows, &alter).await? {
            residual.scale(*embedding_scale);
            states.push(State { residual, lent: Default::default(), layer_inputs: Default::default() });
        }
        if let Some(positions) = positions {
            let table = self.read(port, positions, 0..windows.len).await?;
            let mut by_feature = Activations::zeros(table.columns, windows.len);
            (0..windows.len).for_each(|place| by_feature.set_token(place, table.of_rows(place..place + 1)));
            states.iter_mut().for_each(|state| state.residual.add(&by_feature));
        }
        if let Some(mut inputs) = layer_inputs.clone() {
            self.fill(port, inputs.tensors_mut()).await?;
            for (state, rows) in
                states.iter_mut().zip(self.look_up(port, &inputs.table, windows, &alter).await?)
            {
                state.layer_inputs = inputs.apply(rows, &state.residual, port.executor).values.into();
            }
        }
        Ok(states)
    }

    /// One of the outline's, with its values.
    pub async fn load(&self, port: &Port, block: &Block) -> Result<Block> {
        let mut block = block.clone();
        self.fill(port, block.tensors_mut()).await?;
        Ok(block)
    }

    /// With the values of its norm.
    pub async fn head(&self, port: &Port) -> Result<Head> {
        let mut head = self.outline.head.clone();
        self.fill(port, head.norm.tensors_mut().collect()).await?;
        Ok(head)
    }

    /// Some rows of the head's table.
    pub async fn slab(&self, port: &Port, rows: Range<usize>) -> Result<Linear> {
        let Linear { weight, bias } = &self.outline.head.table;
        let mut slab = Linear { weight: self.read(port, weight, rows.clone()).await?, bias: None };
        if let Some(bias) = bias {
            slab.bias = Some(self.read(port, bias, rows).await?);
        }
        Ok(slab)
    }

    /// Such as `layer 3 of 30`.
    pub fn place_of(&self, block: &Block) -> String {
        format!("layer {} of {}", block.layer + 1, self.outline.layers)
    }

    async fn look_up(
        &self,
        port: &Port,
        table: &Tensor,
        windows: &Windows,
        alter: &impl Fn(&Tensor, &mut [f32]),
    ) -> Result<Vec<Activations>> {
        let mut found = vec![Activations::zeros(table.columns, windows.len); windows.count()];
        for slab in table.slabs() {
            let tokens = windows.tokens.iter().map(|&token| token as usize).enumerate();
            let uses = Vec::from_iter(tokens.filter(|(_, token)| slab.contains(token)));
            let used = || uses.iter().map(|&(_, token)| token);
            let Some((first, last)) = used().min().zip(used().max()) else { continue };
            let rows = self.read(port, table, first..last + 1).await?;
            for (place, token) in uses {
                let mut row = rows.of_rows(token - first..token - first + 1).to_vec();
                alter(table, &mut row);
                found[place / windows.len].set_token(place % windows.len, &row);
            }
        }
        Ok(found)
    }

    async fn fill(&self, port: &Port, tensors: Vec<&mut Tensor>) -> Result<()> {
        for tensor in tensors {
            *tensor = self.read(port, tensor, 0..tensor.rows).await?;
        }
        Ok(())
    }

    async fn read(&self, port: &Port, tensor: &Tensor, rows: Range<usize>) -> Result<Tensor> {
        let mut values = vec![0.0; rows.len() * tensor.columns];
        if let Some(constant) = self.network.constant(&tensor.name) {
            values.copy_from_slice(&constant[rows.clone()]);
        } else {
            let reader = self.network.reader(&tensor.name, rows.start as u64..rows.end as u64);
            let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut values);
            let job = reader.start(RunOptions::new().executor(port.executor));
            port.run(job, self.first_file, |extent, piece| {
                bytes[extent.offset as usize..][..extent.len].copy_from_slice(piece)
            })
            .await?;
        }
        Ok(Tensor { name: tensor.name.clone(), rows: rows.len(), columns: tensor.columns, values })
    }
}
