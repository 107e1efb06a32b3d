"use strict";

const [route, trains, booking, seats, ticket] = ["route", "trains", "booking", "seats", "ticket"].map((id) =>
  document.getElementById(id),
);
let chosen;

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function trainRow(offer) {
  const choose = make("button", { ariaLabel: `Choose ${offer.train} for €${offer.fare}` }, `€${offer.fare}`);
  const cells = [offer.train, `${offer.leaves} → ${offer.arrives}`, choose].map((cell) => make("td", {}, cell));
  const row = make("tr", {}, ...cells);
  choose.onclick = () => {
    chosen = offer;
    for (const other of row.parentNode.children) other.classList.toggle("chosen", other === row);
    booking.hidden = false;
  };
  return row;
}

function seatButton([seat, isFree]) {
  const ariaLabel = `${seat}, ${/[AD]/.test(seat) ? "window" : "aisle"}`;
  return make("input", { type: "radio", name: "seat", value: seat, required: true, disabled: !isFree, ariaLabel });
}

route.onsubmit = async (event) => {
  event.preventDefault();
  const offer = await (await fetch("/trains")).json();
  trains.querySelector("tbody").replaceChildren(...offer.trains.map(trainRow));
  seats.replaceChildren(...Object.entries(offer.seats).map(seatButton));
  trains.hidden = false;
};

booking.onsubmit = async (event) => {
  event.preventDefault();
  const order = { ...Object.fromEntries([...new FormData(route), ...new FormData(booking)]), train: chosen.train };
  const answer = await (await fetch("/book", { method: "POST", body: JSON.stringify(order) })).json();
  const [title, journey, details] = ticket.children;
  title.textContent = `Ticket ${answer.ticket}`;
  journey.textContent = `${order.from} ${chosen.leaves} → ${order.to} ${chosen.arrives}`;
  details.textContent = `${order.passenger}, train ${order.train}, seat ${order.seat}, €${chosen.fare}`;
  route.hidden = trains.hidden = booking.hidden = true;
  ticket.hidden = false;
};
